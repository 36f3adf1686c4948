"""A response to a step of the setpoint, and its rise time, overshoot and settling time."""

import dataclasses
import functools
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rtloop import result_csv, saving
from rtloop.channels import name_of
from rtloop.errors import UserError
from rtloop.pidpvs import Setting
from rtloop.tuning.series import Flags, Reals, bridged, from_arrays

FORMAT, VERSION, VERSION_WITH_MODE = "rtloop-step", 1, 2
BAND = 0.02
LEAST_ROWS = 20
# All these are shares of the step. The noise is its peak, taken as this many standard deviations.
PEAK_FACTOR = 4
MOST_NOISE = 0.1
MOST_DIFFERENCE = 0.03
# Of the integral of the error: what may fall into ticks that were missed
MOST_MISSED = 0.02
# The final value is the mean of this share of the record, before which it must have settled.
TAIL = 0.25


@dataclass
class Figures:
    """Times are in seconds, and the rest are shares of the change. None is unknown, and `flaw` then says why."""

    rise_time: float | None = None
    overshoot: float | None = None
    settling_time: float | None = None
    # The change of the measurement, per unit of the step
    gain: float | None = None
    noise: float | None = None
    flaw: str = ""


def _smooth(values: Reals, window: int) -> Reals:
    """By parabolas, which keep a peak's height."""
    from scipy.signal import savgol_filter

    return np.asarray(savgol_filter(values, window, 2, mode="mirror")) if window > 3 else values


def _crossing(values: Reals, level: float, index: int) -> float:
    """Between the row before `index` and that one."""
    return index - float((values[index] - level) / (values[index] - values[index - 1])) if index else 0


class Curve:
    """One element's response, from 0 to 1, smoothed as far as its noise needs and its speed allows."""

    def __init__(self, values: Reals, before: int, band: float) -> None:
        tail = values[-max(int(TAIL * (len(values) - before)), 4) :]
        self.final = float(tail.mean())
        self.scatter = float(values[:before].std())
        self.shape: Reals = np.zeros(len(values) - before)
        self.noise, self.window = np.inf, 1
        if not abs(self.final) > self.scatter:
            return
        raw = values / self.final
        half_way = int(np.argmax(_smooth(raw, 9)[before:] >= 0.5) - np.argmax(_smooth(raw, 9)[before:] >= 0.25))
        while True:
            self.shape = _smooth(raw[before:], self.window)
            self.noise = PEAK_FACTOR * float(_smooth(raw[:before], self.window).std())
            # A lag rises in five times the time from a quarter to a half.
            wider = max(5, int(1.4 * self.window) | 1)
            if self.noise < band / 8 or wider > min(2 * half_way, before // 8):
                break
            self.window = wider

    def end_of_motion(self, band: float) -> int:
        """The first row from which it stays within the band."""
        outside = np.flatnonzero(abs(self.shape - 1) > band)
        return int(outside[-1]) + 1 if outside.size else 0


@dataclass
class StepResponse:
    rate: float
    # The change of the measurement per unit of the step, with a column for each element. A missed tick's row is NaN.
    values: Reals
    # The rows before the step. The next is the first cycle with the new setpoint.
    before: int
    size: float
    channels: list[int]
    # The pid has an integral and no leak, so the measurement must reach the setpoint.
    integrates: bool = False
    band: float = BAND
    # What spoils every figure
    flaw: str = ""
    setting: Setting | None = None
    # The channels that are left out, since their actuators were off
    off: list[int] = field(default_factory=list)
    # The response along the pattern of channels that the loop answers most strongly, or else why that is unknown
    mode: "StepResponse | None" = None
    why_no_mode: str = ""

    def name(self, channel: int) -> str:
        return name_of(channel, (self.setting and self.setting.names) or [])

    def without(self, off: list[int]) -> "StepResponse":
        kept = [column for column, channel in enumerate(self.channels) if channel not in off]
        return dataclasses.replace(
            self, values=self.values[:, kept], channels=[self.channels[i] for i in kept], off=off
        )

    @property
    def time(self) -> Reals:
        return (np.arange(len(self.values), dtype=float) - self.before) / self.rate

    @functools.cached_property
    def absent(self) -> Flags:
        return np.asarray(np.isnan(self.values).all(axis=1))

    @functools.cached_property
    def curves(self) -> list[Curve]:
        return [Curve(each, self.before, self.band) for each in bridged(self.values, self.absent).T]

    def missed_share(self, curve: Curve) -> float:
        """The controller stood still in those ticks. Any just before the step count, since they lengthen its cycle."""
        error = abs(curve.shape - 1)[: max(curve.end_of_motion(max(self.band, 2 * curve.noise)), 1)]
        missed = error[self.absent[self.before : self.before + len(error)]].sum() + self.absent[self.before - 1]
        return float(missed / max(error.sum(), 1))

    @property
    def is_disturbed(self) -> bool:
        is_blind = self.absent[: self.before].mean() > 0.5 or self.absent[self.before :].mean() > 0.5
        return bool(is_blind) or any(
            each.noise <= MOST_NOISE and self.missed_share(each) > MOST_MISSED for each in self.curves
        )

    def _figures_of(self, curve: Curve) -> Figures:
        if not np.isfinite(curve.final + curve.scatter):
            return Figures(flaw="the measurement is not finite")
        if curve.noise > MOST_NOISE or abs(curve.final) < 1e-6:
            return Figures(flaw="the response is lost in noise, or the loop was not at rest: take a larger step")
        shape, count = curve.shape, len(curve.shape)
        end = curve.end_of_motion(max(self.band, 2 * curve.noise))
        third, last = (each.mean() for each in np.array_split(shape[count // 2 :], 2))
        slack = self.band / 4 + curve.noise / 2
        if end > (1 - TAIL) * count or abs(last - third) > slack or (self.integrates and abs(curve.final - 1) > slack):
            return Figures(flaw="the response has not settled: measure for longer, and see that the loop is stable")
        low, high = (_crossing(shape, level, int(np.argmax(shape >= level))) for level in (0.1, 0.9))
        peak = float(shape.max()) - 1
        found = Figures((high - low) / self.rate, peak if peak > curve.noise else 0, None, curve.final, curve.noise)
        if curve.noise > self.band / 2:
            found.flaw = "the noise hides the settling time: take a larger step, or a wider band"
        else:
            found.settling_time = _crossing(abs(shape - 1), self.band, end) / self.rate
        return found

    @functools.cached_property
    def figures(self) -> list[Figures]:
        """One for each element."""
        disturbed = "ticks were missed, or rows lost, while the loop responded" if self.is_disturbed else ""
        flaw = self.flaw or disturbed
        return [Figures(flaw=flaw) if flaw else self._figures_of(each) for each in self.curves]

    def differs_from(self, other: "StepResponse") -> bool:
        """By more than their noise and missed ticks explain. The steps of a linear loop have one shape."""
        both = ~(self.absent[self.before :] | other.absent[other.before :])
        for ours, theirs, *columns in zip(self.curves, other.curves, self.values.T, other.values.T, strict=True):
            if max(ours.noise, theirs.noise) > 2 * MOST_NOISE:
                continue
            difference = (columns[0][self.before :] - columns[1][other.before :])[both] / ours.final
            allowed = MOST_DIFFERENCE + 3 * (self.missed_share(ours) + other.missed_share(theirs))
            noise = np.hypot(ours.noise, max(theirs.noise, ours.noise * abs(self.size / other.size)))
            if abs(_smooth(difference, ours.window)).max() > allowed + 1.5 * noise:
                return True
        return False

    def as_csv(self) -> str:
        about = _About(self.rate, self.size, self.integrates, self.flaw, self.setting, self.off, self.why_no_mode)
        parts = [self, self.mode] if self.mode else [self]
        before, after = max(each.before for each in parts), max(len(each.values) - each.before for each in parts)
        margins = [(before - each.before, after - len(each.values) + each.before) for each in parts]
        pairs = zip(parts, margins, strict=True)
        values = np.hstack([np.pad(each.values, (rows, (0, 0)), constant_values=np.nan) for each, rows in pairs])
        names = ["time", *(f"response{channel}" for channel in self.channels), *["mode"] * bool(self.mode)]
        rows = np.column_stack([np.arange(-before, after) / self.rate, values.round(9)])[~np.isnan(values).all(axis=1)]
        version, notes = VERSION_WITH_MODE if self.mode else VERSION, {"step": dataclasses.asdict(about)}
        return result_csv.write(FORMAT, version, names, (row.tolist() for row in rows), notes)

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        saving.replace_file(Path(path), self.as_csv(), force=force)


@dataclass
class _About:
    rate: float
    size: float
    integrates: bool
    flaw: str
    setting: Setting | None
    off: list[int] | None = None
    why_no_mode: str | None = None


def read_csv(path: Path) -> StepResponse:
    table = result_csv.read(path, FORMAT, {VERSION: ["step"], VERSION_WITH_MODE: ["step"]})
    about = table.note("step", _About)

    def response(columns: list[str]) -> StepResponse:
        values = np.column_stack([table[name] for name in columns])
        held = ~np.isnan(values).all(axis=1)
        return step_response(values[held], about.rate, at=0, time=table["time"][held], integrates=about.integrates)

    channels = [int(name[8:]) for name in table.columns if name.startswith("response") and name[8:].isdecimal()]
    return dataclasses.replace(
        response([f"response{channel}" for channel in channels or [0]]),
        size=about.size,
        channels=channels,
        flaw=about.flaw,
        setting=about.setting,
        off=about.off or [],
        mode=response(["mode"]) if table.version == VERSION_WITH_MODE else None,
        why_no_mode=about.why_no_mode or "",
    )


def step_response(
    values: ArrayLike,
    rate: float,
    *,
    at: float,
    size: float = 1,
    time: ArrayLike | None = None,
    band: float = BAND,
    integrates: bool = False,
) -> StepResponse:
    """Of a measurement with a row for each cycle. `at` is the time of the first cycle with the new setpoint."""
    table, ticks = from_arrays(values, rate, time)
    check_step(size, band)
    before = round((at - (0 if time is None else np.asarray(time)[0])) * rate)
    if min((ticks < before).sum(), (ticks >= before).sum()) < LEAST_ROWS:
        raise UserError(f"a step needs at least {LEAST_ROWS} cycles before it, which show the noise, and as many after")
    if ticks[-1] > 100 * len(ticks):
        raise UserError(f"{len(ticks)} rows are too few for {ticks[-1] / rate:g} s at {rate:g} Hz")
    change = (table - table[ticks < before].mean(axis=0)) / size
    if not np.isfinite(change).all(axis=0).any():
        raise UserError("the measurement is not finite")
    grid = np.full((ticks[-1] + 1, table.shape[1]), np.nan)
    grid[ticks] = change
    return StepResponse(rate, grid, before, size, list(range(table.shape[1])), integrates, band)


def check_step(size: float, band: float) -> None:
    if not 0 < abs(size) < np.inf:
        raise UserError(f"the step's size is {size:g}. Accepted: a number other than 0")
    if not 0 < band <= 0.2:
        raise UserError(f"the band is {100 * band:g}%. Accepted: above 0%, up to 20%")
