"""From measurements to proposed gains."""

import dataclasses
import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rtloop.bode import output as bode
from rtloop.bode.response import Response
from rtloop.channels import name_of
from rtloop.errors import UserError
from rtloop.pidpvs import Pid, Setting
from rtloop.terminal import some_of
from rtloop.textfiles import read_text
from rtloop.tuning import step
from rtloop.tuning.model import model_of
from rtloop.tuning.series import Reals
from rtloop.tuning.step import StepResponse

if TYPE_CHECKING:
    from rtloop.offline.margins import ModelMargins
    from rtloop.tuning.fit import Fit
    from rtloop.tuning.search import Demands

TERMS = ("i", "pi", "pid")
# Of the distance from instability, 1 + L: what the model's standard error may be
MOST_UNCERTAINTY = 0.1
Measurement = str | os.PathLike[str] | Response | bode.Saved | StepResponse


@dataclass
class Prediction:
    """For one channel, or else for the strongest mode of a vector."""

    channel: int | None
    name: str
    fit: "Fit"
    # With the proposed gains, and with those of the measurement
    margins: "ModelMargins"
    measured_margins: "ModelMargins"

    @property
    def title(self) -> str:
        return self.name if self.channel is None else f"channel {self.name}"

    @property
    def plant(self) -> str:
        return self.fit.model.describe(self.fit.data.frequency[0])

    @property
    def misfit(self) -> float:
        """The rms, as a share of the response."""
        return float(np.sqrt(np.mean(self.fit.misfit**2)))


@dataclass
class Proposal:
    law: Pid
    measured_law: Pid
    # What keeps the gains from being higher
    limited_by: str
    predictions: list[Prediction]
    # The pid that was measured, if that is known
    name: str
    warnings: list[str]
    width: int = 1
    # The margins hold for all channels that are on, even if they are coupled.
    covers_all: bool = True


def load(measurement: Measurement) -> bode.Saved | StepResponse:
    if isinstance(measurement, Response):
        return bode.Saved(measurement)
    if isinstance(measurement, bode.Saved | StepResponse):
        return measurement
    kind = re.search(r'^\s*#\s*format:\s*"([\w-]+)"', read_text(path := Path(measurement)), re.MULTILINE)
    if not kind or kind[1] not in (bode.FORMAT, step.FORMAT):
        raise UserError(f"{path} is not a CSV as `rtloop bode` or `rtloop step` saves it, with its comment lines")
    return bode.read_csv(path) if kind[1] == bode.FORMAT else step.read_csv(path)


def _law_of(setting: Setting | None, fallback: Pid | None) -> Pid:
    if setting and not setting.law:
        raise UserError(f"the measurement cannot be used, since {setting.why_no_law}")
    if not (law := setting.law if setting else fallback):
        raise UserError("the measurement does not say which gains it was made with: give them as `law`")
    if not (law.rate > 0 and law.leak >= 0 and (law.derivative_frequency is None or law.derivative_frequency > 0)):
        raise UserError(f"no pid can have the parameters of {law}")
    if not (law.kp or law.ki or law.kd):
        raise UserError("all the pid's gains were 0, so the measurement shows nothing of the plant")
    return law


def _predict(channel: int | None, names: list[str], fit: "Fit", law: Pid, measured: Pid) -> Prediction:
    from rtloop.offline.margins import margins_of

    new, old = (margins_of(*(model_of(each) * fit.model).matrices(), law.rate) for each in (law, measured))
    return Prediction(channel, "the strongest mode" if channel is None else name_of(channel, names), fit, new, old)


def _require_evidence(fit: "Fit", law: Pid) -> None:
    """The margins must rest on what was measured, and not on the model's guesses."""
    controller, grid = model_of(law), fit.model.grid()
    inside = grid[(grid >= fit.data.frequency[0]) & (grid <= fit.data.frequency[-1])]
    doubts: list[tuple[Reals, Reals, str]] = [
        (inside, fit.uncertainty(inside) * abs(fit.model(inside)), "the measurement leaves the plant uncertain")
    ]
    doubts += [(*each.unexplained(fit.model), "the step rings, or differs from the model,") for each in fit.data.steps]
    for frequency, change, what in doubts:
        doubt = change * abs(controller(frequency) / (1 + (controller * fit.model)(frequency)))
        if doubt.max(initial=0) > MOST_UNCERTAINTY:
            at = frequency[doubt.argmax()]
            sweep = f"--lowest {0.85 * at:.3g}Hz --highest {min(1.15 * at, 0.48 * law.rate):.3g}Hz"
            raise UserError(
                f"{what} near {at:.4g} Hz, and the margins depend on that. Add a file of rtloop bode {sweep}"
            )


def _require_margins(prediction: Prediction, demands: "Demands", unreachable: str) -> None:
    """By another method than the search's."""
    margins, lowest = prediction.margins, prediction.fit.data.frequency[0]
    gain_margin = math.inf if margins.gain_margin_db is None else abs(margins.gain_margin_db)
    phase_margin = abs(margins.phase_margin_deg or 0)
    if not margins.is_stable or gain_margin < demands.gain_margin - 0.1 or phase_margin < demands.phase_margin - 0.5:
        raise UserError(unreachable)
    if (crossover := margins.crossover_hz or 0) < lowest / 100:
        raise UserError(unreachable)
    if crossover < lowest / 2:
        raise UserError(
            f"these margins allow a crossover of only about {crossover:.2g} Hz, and the plant is known from "
            f"{lowest:.3g} Hz up: add a sweep that starts lower, or ask for less. The plant has {prediction.plant}"
        )


def _withhold_guesses(prediction: Prediction) -> None:
    """Beyond the measured range, the model's phase means nothing."""
    if prediction.fit.is_whole:
        return
    highest = float(prediction.fit.data.frequency[-1])
    beyond = highest, prediction.fit.model.rate / 2
    for margins in (prediction.margins, prediction.measured_margins):
        if (margins.phase_crossover_hz or math.inf) > highest:
            margins.gain_margin_db = margins.phase_crossover_hz = None
            margins.unresolved["gain_margin_db"] = beyond
        if (margins.bandwidth_hz or 0) > 2 * highest:
            margins.bandwidth_hz = None
            margins.unresolved["bandwidth_hz"] = beyond


def _warnings(proposal: Proposal, off: list[str]) -> Iterator[str]:
    if partial := [each.fit.data.frequency[-1] for each in proposal.predictions if not each.fit.is_bounded]:
        yield (
            f"the plant is known only up to {min(partial):.4g} Hz, and the margins hold if its gain does not rise "
            "above that. A sweep of rtloop bode would show a resonance there"
        )
    if proposal.law.ki < 0:
        yield "the plant's gain is negative, and so are the pid's"
    if not proposal.covers_all:
        yield (
            f"the gains act on {proposal.width} channels, and keep the margins only if those are alike, and not "
            "coupled. A file of rtloop step, for all channels, would show that"
        )
    if off:
        yield f"channel {some_of(off)} was off, and gets these gains unmeasured: check its margins once it is on"


def autotune(
    *measurements: Measurement,
    law: Pid | None = None,
    phase_margin: float = 60,
    gain_margin: float = 10,
    peak: float = 6,
    bandwidth: float | None = None,
    terms: str = "pi",
) -> Proposal:
    """The margins are in degrees and dB, as is the `peak` of S. `law` is for a measurement that notes none."""
    from rtloop.tuning.channel_fits import fit_channels
    from rtloop.tuning.search import Demands, search

    for name, value, most in (("phase margin", phase_margin, 90), ("gain margin", gain_margin, 60), ("peak", peak, 40)):
        if not 0 < value < most:
            raise UserError(f"the {name} is {value:g}. Accepted: above 0, and below {most}")
    if terms not in TERMS:
        raise UserError(f'the terms are "{terms}". Accepted: {", ".join(TERMS)}')
    loaded = list(map(load, measurements))
    laws, settings = [_law_of(each.setting, law) for each in loaded], [each.setting for each in loaded if each.setting]
    _require_one_loop(laws, settings)
    if bandwidth is not None and not 0 < bandwidth < laws[0].rate / 2:
        raise UserError(f"the bandwidth is {bandwidth:g} Hz. Accepted: up to half the rate, {laws[0].rate / 2:g} Hz")
    fits = fit_channels(list(zip(loaded, laws, strict=True)))

    first = fits[0][1]
    unreachable = (
        f"no {terms.upper()} gains give a phase margin of {phase_margin:g}°, a gain margin of {gain_margin:g} dB and a "
        f"peak sensitivity of {peak:g} dB{f' within {bandwidth:g} Hz' if bandwidth else ''} on a plant with "
        f"{first.model.describe(first.data.frequency[0])}. Ask for less"
    )
    if terms != "pid":
        unreachable += ", or for more terms"
    if not all(fit.is_bounded for _, fit in fits):
        unreachable += ", or add a sweep up to higher frequencies"
    demands = Demands(phase_margin, gain_margin, peak, bandwidth)
    if not (found := search([fit for _, fit in fits], laws[-1], terms, demands)):
        raise UserError(unreachable)
    # What is printed is then what is predicted and applied.
    kp, ki, kd = (float(f"{gain:.4g}") + 0.0 for gain in (found.law.kp, found.law.ki, found.law.kd))
    proposed = dataclasses.replace(found.law, kp=kp, ki=ki, kd=kd)
    names = next((each.names for each in settings if each.names), [])
    predictions = [_predict(channel, names, fit, proposed, laws[-1]) for channel, fit in fits]
    for each in predictions:
        _require_margins(each, demands, unreachable)
        _require_evidence(each.fit, proposed)
        _withhold_guesses(each)
    steps = [each for each in loaded if isinstance(each, StepResponse)]
    width = max(
        [
            1,
            *(each.width for each in settings),
            *(len(each.channels) for each in steps),
            len({each for each, _ in fits} - {None}),
        ]
    )
    whole = [each for each in steps if len(each.channels) + len(each.off) == width]
    name, covers_all = settings[0].name if settings else "", width == 1 or bool(whole)
    proposal = Proposal(proposed, laws[-1], found.limited_by, predictions, name, [], width, covers_all)
    off = min((each.off for each in whole), key=len, default=[])
    proposal.warnings += _warnings(proposal, [name_of(channel, names) for channel in off])
    return proposal


def _require_one_loop(laws: Sequence[Pid], settings: Sequence[Setting]) -> None:
    if not laws:
        raise UserError("give at least one measurement")
    if len(names := sorted({each.name for each in settings})) > 1:
        raise UserError(f"the measurements are of different pids: {' and '.join(names)}")
    if any(not math.isclose(each.rate, laws[0].rate, rel_tol=0.005) for each in laws):
        raise UserError("the measurements were made at different rates")
