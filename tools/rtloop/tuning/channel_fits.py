"""Chooses the channels of the measurements that decide the gains, and fits a plant to each."""

import functools
import operator
from collections.abc import Iterator, Sequence

import numpy as np

from rtloop.bode.output import Saved
from rtloop.errors import UserError
from rtloop.pidpvs import Pid
from rtloop.tuning.fit import Fit, fit_plant
from rtloop.tuning.modes import is_like_channel
from rtloop.tuning.plant_data import PlantData, StepRecord, from_bode
from rtloop.tuning.step import StepResponse

# None stands for a vector's strongest mode.
Channel = int | None


def _extremes(response: StepResponse) -> list[int]:
    """Of a vector's columns: the quickest, the slowest, and the one that overshoots most."""
    for channel, figures in zip(response.channels, response.figures, strict=True):
        if figures.rise_time is None:
            where = f" in channel {response.name(channel)}" if len(response.channels) > 1 else ""
            raise UserError(f"the step cannot be used, since{where} {figures.flaw}")
    rises, overshoots = np.array([(each.rise_time, each.overshoot) for each in response.figures]).T
    return sorted(
        {int(rises.argmin()), int(rises.argmax()), int(overshoots.argmax() if overshoots.any() else rises.argmin())}
    )


def _mode_of(response: StepResponse) -> StepResponse:
    """Without it, the gains can be several times too high."""
    if response.mode and response.mode.figures[0].rise_time is not None:
        return response.mode
    why = response.mode.figures[0].flaw if response.mode else response.why_no_mode or "rtloop step -o measures it"
    raise UserError(
        f"the channels may be coupled, and this step lacks the pattern that the loop answers most strongly: {why}"
    )


def _plant_data(measured: Saved | StepResponse, law: Pid) -> Iterator[tuple[Channel, PlantData]]:
    if isinstance(measured, Saved):
        yield measured.channel, from_bode(measured.response, law)
        return
    if measured.rate != law.rate:
        raise UserError(f"the step has a rate of {measured.rate:g} Hz, and the law {law.rate:g} Hz")
    columns = _extremes(measured)
    if len(measured.channels) > 1:
        mode = _mode_of(measured)
        if not any(is_like_channel(mode, measured, column) for column in columns):
            yield None, StepRecord(mode, 0, law).plant()
    yield from ((measured.channels[column], StepRecord(measured, column, law).plant()) for column in columns)


def _bound_by(stepped: Fit, others: Sequence[Fit]) -> None:
    """Above the range of its step, its gain is taken to rise no more than theirs does."""
    end = stepped.data.frequency[-1:]
    for fit in others if not stepped.is_bounded and all(each.is_bounded for each in others) else ():
        scale, grid = abs(stepped.model(end) / fit.model(end)).item(), fit.model.grid()
        grid = np.r_[grid[grid < fit.data.frequency[-1]], fit.data.frequency[-1]]
        gains = [*zip(grid.tolist(), abs(fit.model(grid)).tolist(), strict=True), *fit.data.ceilings]
        stepped.data.ceilings += [(frequency, scale * gain) for frequency, gain in gains if frequency > end[0]]


def _fit_together(parts: Sequence[PlantData]) -> Fit:
    return fit_plant(functools.reduce(operator.add, parts))


def _fits_of(parts: Sequence[PlantData], may_be_coupled: bool) -> list[Fit]:
    """In a coupled loop, a channel shows one plant when all step, and another when it is swept alone."""
    try:
        return [_fit_together(parts)]
    except UserError:
        steps, sweeps = ([each for each in parts if bool(each.steps) == wanted] for wanted in (True, False))
        if not (may_be_coupled and steps and sweeps):
            raise
    stepped, swept = _fit_together(steps), _fit_together(sweeps)
    _bound_by(stepped, [swept])
    return [stepped, swept]


def fit_channels(measurements: Sequence[tuple[Saved | StepResponse, Pid]]) -> list[tuple[Channel, Fit]]:
    """Each measurement comes with the law that closed the loop."""
    parts: dict[Channel, list[PlantData]] = {}
    for measured, law in measurements:
        for channel, data in _plant_data(measured, law):
            parts.setdefault(channel, []).append(data)
    may_be_coupled = any(isinstance(each, StepResponse) and each.mode for each, _ in measurements)
    channels = sorted(each for each in parts if each is not None)
    fits: list[tuple[Channel, Fit]] = [
        (each, fit) for each in channels for fit in _fits_of(parts[each], may_be_coupled)
    ]
    if None in parts:
        # No sweep can follow a mode.
        _bound_by(mode := _fit_together(parts[None]), [fit for _, fit in fits])
        fits.append((None, mode))
    return fits
