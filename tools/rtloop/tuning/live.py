"""The measurements on a running loop."""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Callable

import numpy as np

from rtloop.blockpvs import require_running
from rtloop.channels import name_of, number_of, split_element
from rtloop.client import Client
from rtloop.errors import UserError
from rtloop.pidpvs import AUTO, MANUAL, PidPvs
from rtloop.restorer import restoring
from rtloop.tuning.masks import watching_mask
from rtloop.tuning.modes import ModeError, strongest_mode
from rtloop.tuning.recording import Progress, Recorder, recording, watching_limits
from rtloop.tuning.series import Reals
from rtloop.tuning.spectra import Averager, Spectra, Spectrum, segment_length
from rtloop.tuning.step import BAND, StepResponse, check_step
from rtloop.tuning.stepper import VECTOR_ADVICE, Stepper


def _quietly(_: str) -> None:
    pass


def _check_time(name: str, seconds: float) -> None:
    if not 0 < seconds < math.inf:
        raise UserError(f"{name} is {seconds:g}. Accepted: seconds, above 0")


def _require_unwritten(pid: PidPvs, since: dict[str, int], ours: str = "") -> None:
    if written := [name for name in pid.written(since) if name != ours]:
        raise UserError(f"somebody wrote {pid.title}:{written[0]} during the measurement")


def _first_signal(recorder: Recorder) -> list[str]:
    """All the elements of the first signal that the block records."""
    names = list(recorder.newest.signals)
    return next(list(run) for _, run in itertools.groupby(names, lambda name: split_element(name)[0]))


def measure_spectra(
    loop: Client,
    signal: str | None = None,
    *,
    duration: float = 10,
    open_for: float | None = None,
    resolution: float | None = None,
    pid: str | None = None,
    mask: str | None = None,
    capture: str = "cap",
    progress: Progress = _quietly,
) -> Spectra:
    """With `open_for`, the pid is then in manual mode for that many seconds, and holds its output."""
    _check_time("the duration", duration)
    if open_for is not None:
        _check_time("the time with the loop open", open_for)
    controller = PidPvs(loop, pid or "ctl") if open_for else PidPvs.find(loop, pid, "ctl")
    require_running(loop)
    if controller:
        controller.require_auto()
    with contextlib.ExitStack() as stack:
        if controller and open_for:
            controller.refuse_hold()
            if "manual" not in controller.parameters:
                raise UserError(f"{controller.title}:manual is wired to a signal, so manual mode would move the output")
            restorer = stack.enter_context(restoring(loop))
            if restorer.borrow(controller.name("mode"), related=(controller.name("manual"),)) != AUTO:
                raise UserError(f"somebody has put {controller.title} in manual mode")
        writes = controller.last_writes() if controller else {}
        limits = stack.enter_context(watching_limits(controller))
        recorder = stack.enter_context(recording(loop, capture, signal or "daq.ai"))
        names = recorder.names(signal) if signal else _first_signal(recorder)
        masked = stack.enter_context(watching_mask(loop, mask, names))
        titles = recorder.titles(names)
        length = segment_length(recorder.rate, min(duration, open_for or duration), resolution)

        def average(state: str, first: int, seconds: float, within: float = math.inf) -> Spectrum:
            averager = Averager(recorder.rate, length, names, titles, masked)
            for rows in recorder.rows(names, first, int(seconds * recorder.rate), f"loop {state}", progress, within):
                averager.add(*rows)
            return averager.result()

        closed, opened = average("closed", int(loop.get("Tick")), duration), None
        if controller:
            _require_unwritten(controller, writes)
        if controller and open_for:
            require_running(loop)
            # The restorer closes the loop when the time is up, however late these rows arrive.
            opened = average("open", restorer.put(MANUAL, open_for)[1], open_for, within=open_for)
            _require_unwritten(controller, writes, ours="mode")
        return Spectra(closed, opened, recorder.newest.description.units[names[0]], list(limits))


def measure_step(
    loop: Client,
    size: float,
    *,
    pid: str = "ctl",
    duration: float = 1,
    channel: int | str | None = None,
    band: float = BAND,
    attempts: int = 3,
    modes: bool = True,
    capture: str = "cap",
    progress: Progress = _quietly,
) -> StepResponse:
    """Steps the setpoint by `size`, and back in two halves, which must give the same shape.

    With `modes`, a step of all channels is followed by steps of patterns, which `autotune` needs.
    """
    check_step(size, band)
    _check_time("the duration", duration)
    controller = PidPvs(loop, pid)
    controller.refuse_hold()
    require_running(loop)
    controller.require_auto()
    if "setpoint" not in controller.parameters:
        raise UserError(f"{controller.title}:setpoint is wired to a signal. In a cascade, step the outer pid")
    if "ramp" in controller.parameters and np.any(controller.get("ramp_RBV")):
        raise UserError(f"{controller.title}:ramp would turn the step into a ramp: set it to 0 for this measurement")
    writes = controller.last_writes()
    number = None if channel is None else number_of(channel, controller.names, controller.width)
    with contextlib.ExitStack() as stack:
        restorer = stack.enter_context(restoring(loop))
        limits = stack.enter_context(watching_limits(controller))
        recorder = stack.enter_context(recording(loop, capture, f"{pid}.error"))
        stepper = Stepper(controller, restorer, recorder, size, duration, number, progress)

        def require_unwritten() -> None:
            _require_unwritten(controller, writes, ours="setpoint")

        if unfed := stepper.without_feedback():
            channels = ", ".join(name_of(each, controller.names) for each in unfed[:10])
            raise UserError(
                f"{pid} has no feedback in channel {channels}, so a step would drive it into a limit. "
                "Load an inverse that includes its actuator, or switch that off"
            )
        whole, half = _whole_and_half(stepper, max(attempts, 1), limits, require_unwritten)
        setting = controller.setting(recorder.rate, writes)
        integrates = bool(setting.law and setting.law.ki and not setting.law.leak)
        whole = dataclasses.replace(whole, band=band, integrates=integrates, setting=setting)
        if not limits:
            if stepper.idle == stepper.channels:
                where = "" if number is None else f" in channel {whole.name(number)}"
                raise UserError(f"{pid}.out does not follow the step{where}: its actuator is off, or the gains are 0")
            whole, half = whole.without(stepper.idle), half and half.without(stepper.idle)
        whole = dataclasses.replace(whole, flaw=_flaw(whole, half, limits))
        if modes and len(whole.channels) > 1 and all(each.rise_time is not None for each in whole.figures):
            whole = _with_mode(whole, stepper, max(attempts, 1), limits, require_unwritten)
    return whole


def _whole_and_half(
    stepper: Stepper, attempts: int, limits: list[str], require_unwritten: Callable[[], None]
) -> tuple[StepResponse, StepResponse | None]:
    best: dict[bool, StepResponse] = {}
    for _ in range(attempts):
        if limits and not best:
            raise UserError(f"{limits[0]} even before the step")
        for level in (1, 0.5, 0):
            found = stepper.step(level)
            require_unwritten()
            if found and ((level == 1) not in best or best[level == 1].is_disturbed):
                best[level == 1] = found
        if limits or (len(best) == 2 and not any(each.is_disturbed for each in best.values())):
            break
    if True not in best:
        raise UserError(limits[0] if limits else "the rows of every step were lost, or its ticks missed")
    return best[True], best.get(False)


def _flaw(whole: StepResponse, half: StepResponse | None, limits: list[str]) -> str:
    if limits:
        return f"{limits[0]}: take a smaller step, or move the working point"
    if not half or half.is_disturbed:
        return "ticks were missed, or rows lost, in every half step, so a limit could have gone unnoticed"
    if any(each.rise_time is not None for each in whole.figures) and whole.differs_from(half):
        return "half the step gives another shape, as behind a limit, a slew limit or a rail: take a smaller step"
    return ""


def _with_mode(
    whole: StepResponse, stepper: Stepper, attempts: int, limits: list[str], require_unwritten: Callable[[], None]
) -> StepResponse:
    if not stepper.has_vector:
        why = f"{stepper.pid.title}:setpoint is one number for all channels: {VECTOR_ADVICE}"
        return dataclasses.replace(whole, why_no_mode=why)

    def step_along(pattern: Reals) -> StepResponse | None:
        found = stepper.step_along(whole.channels, pattern)
        require_unwritten()
        if limits:
            raise ModeError(f"{limits[0]} in the step of a pattern: take a smaller step")
        return found and found.without(whole.off)

    try:
        return dataclasses.replace(whole, mode=strongest_mode(whole, step_along, attempts))
    except ModeError as error:
        return dataclasses.replace(whole, why_no_mode=str(error))
