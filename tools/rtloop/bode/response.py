"""A measured response, and the figures that follow from it."""

import cmath
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

HALF_POWER_DB = -10 * np.log10(2)
LEAST_COHERENCE = 0.9
# Per unit of the tone. Less than this is rounding: nothing has come back.
LEAST_RETURN = 1e-9
# In standard errors: how far from its measured value a point that was left out may lie
DOUBT = 2
# As a ratio of frequencies: between points this near, there is nothing more to measure.
NEAR_ENOUGH = 1.02
FIGURES = ("phase_margin_deg", "gain_margin_db", "bandwidth_hz", "peak_sensitivity_db")

Reals = NDArray[np.float64]


@dataclass
class Point:
    frequency: float
    # The signals before and after the injection, per unit of the tone
    before: complex
    after: complex
    coherence: float
    # Segments with a missed tick in them
    disturbed: int = 0
    # What the engine found, such as "daq.ai0 was at a rail"
    limited_by: str = ""
    # It is not linear, for a cause that the engine cannot see.
    distorted: bool = False
    # It changed with the amplitude, but noise or a converter's steps may be the cause.
    doubtful: bool = False
    # The loop is limited even without the tone.
    limited_anyway: bool = False
    segments: int = 4

    @property
    def variance(self) -> float:
        """The signals before and after the injection have the same noise, so the coherence is the smaller one's."""
        smaller = min(abs(self.before), abs(self.after))
        return smaller**2 * max(1 / max(self.coherence, 1e-9) - 1, 0) / (self.segments - 1)

    @property
    def silent(self) -> bool:
        return abs(self.before) <= LEAST_RETURN

    @property
    def spoilt(self) -> bool:
        return bool(self.limited_by) or self.distorted

    @property
    def trusted(self) -> bool:
        return self.coherence >= LEAST_COHERENCE and not (self.silent or self.doubtful or self.spoilt)


@dataclass
class Margins:
    """None stands for a crossing that lies outside the measured range, or for a figure that is unresolved."""

    crossover_hz: float | None = None
    phase_margin_deg: float | None = None
    phase_crossover_hz: float | None = None
    gain_margin_db: float | None = None
    bandwidth_hz: float | None = None
    peak_sensitivity_db: float | None = None
    # For each figure that points left out may hide, the frequencies between which those lie
    unresolved: dict[str, tuple[float, float]] = field(default_factory=dict)


def decibels(values: NDArray[np.complex128]) -> Reals:
    gain: Reals = 20 * np.log10(np.maximum(np.abs(values), 1e-15))
    return gain


def degrees(values: NDArray[np.complex128]) -> Reals:
    """Unwrapped, and starting between -270 and 90, where integrators put it."""
    phase: Reals = np.degrees(np.unwrap(np.angle(values)))
    return phase - 360 if len(phase) and phase[0] > 90 else phase


class Response:
    """The loop is taken to feed back negatively: what returns to the injection is -L times what left it."""

    def __init__(self, points: list[Point]) -> None:
        self.points = sorted(points, key=lambda point: point.frequency)
        self.frequency = np.array([point.frequency for point in self.points], float)
        self.sensitivity = np.array([point.after for point in self.points], complex)
        self.closed_loop = -np.array([point.before for point in self.points], complex)
        self.open_loop = self.closed_loop / np.where(self.sensitivity == 0, 1e-15, self.sensitivity)
        self.is_spoilt = any(point.spoilt for point in self.points)

    def margins(self) -> Margins:
        """The crossing nearest to instability counts. One that points left out may hide or beat is unknown.

        A limit lowers the gain, so any spoilt point may hide a crossing that is worse than all those in sight.
        """
        if spoilt := [point.frequency for point in self.points if point.spoilt]:
            return Margins(unresolved=dict.fromkeys(FIGURES, (spoilt[0], spoilt[-1])))
        trusted = _Trusted(self.points)
        if len(trusted.frequency) < 2:
            return Margins(unresolved=dict.fromkeys(FIGURES, (self.points[0].frequency, self.points[-1].frequency)))
        phase, gain, fall = trusted.crossings()
        crossings = list(zip(FIGURES[:3], (phase, gain, fall), strict=True))
        peak = float(decibels(trusted.response.sensitivity).max())
        unresolved = {name: each.gap for name, each in crossings if each and each.gap}
        to_beat = [abs(each.margin) if each else math.inf for each in (phase, gain)]
        to_beat += [fall.frequency if fall else math.inf, -peak]
        for low, high in pairwise(self.points):
            if (low.trusted and high.trusted) or trusted.encloses(low.frequency, high.frequency):
                continue
            for name, worst, found in zip(FIGURES, _worst_between(low, high), to_beat, strict=True):
                if worst < found:
                    ends = (*unresolved.get(name, ()), low.frequency, high.frequency)
                    unresolved[name] = min(ends), max(ends)
        phase, gain, fall = (None if name in unresolved else each for name, each in crossings)
        return Margins(
            phase.frequency if phase else None,
            phase.margin if phase else None,
            gain.frequency if gain else None,
            gain.margin if gain else None,
            fall.frequency if fall else None,
            None if "peak_sensitivity_db" in unresolved else peak,
            unresolved,
        )

    def frequencies_to_refine(self) -> list[float]:
        """Where the crossings seem to be, even among points left out: a new point there may prove trustworthy."""
        trusted = _Trusted(self.points)
        if len(trusted.frequency) < 2 or self.is_spoilt:
            return []
        return [each.frequency for each in trusted.crossings() if each]


def _bounds(point: Point, value: complex) -> tuple[float, float, float]:
    """For one of the point's signals: the least and the most dB, and by how many degrees the phase may be off."""
    size, noise = abs(value), 0 if point.trusted else DOUBT * math.sqrt(point.variance)
    least, most = decibels(np.array([max(size - noise, 0), size + noise], complex))
    return least, most, math.degrees(math.asin(noise / size)) if size > max(noise, LEAST_RETURN) else 180


def _worst_between(*pair: Point) -> tuple[float, float, float, float]:
    """The least that two neighbours' noise allows for each of FIGURES, with the peak negated. No crossing is inf."""
    phases: list[float] = []
    gains, closed, peaks = [], [], []
    for point in pair:
        (t_least, t_most, t_off), (s_least, s_most, s_off) = _bounds(point, point.before), _bounds(point, point.after)
        gains += [t_least - s_most, t_most - s_least]
        closed += [t_least, t_most]
        peaks += [] if point.trusted else [s_most]
        # From -180°, and within half a turn of the first point's
        phase = math.degrees(cmath.phase(point.before * point.after.conjugate()))
        phase -= 360 * round((phase - sum(phases) / 2) / 360)
        phases += [phase - t_off - s_off, phase + t_off + s_off]
    from_unity = max(min(gains), -max(gains), 0)
    from_half_turn = min(max(min(phases) - turn, turn - max(phases), 0) for turn in (-360, 0, 360))
    return (
        math.inf if from_unity else from_half_turn,
        math.inf if from_half_turn else from_unity,
        pair[0].frequency if min(closed) <= HALF_POWER_DB <= max(closed) else math.inf,
        -max(peaks),
    )


@dataclass
class _Crossing:
    frequency: float
    margin: float
    # The trusted frequencies on either side, if points between them were left out
    gap: tuple[float, float] | None


class _Trusted:
    """The trusted ones of some points in rising order."""

    def __init__(self, points: list[Point]) -> None:
        self.response = Response([point for point in points if point.trusted])
        self.frequency = self.response.frequency
        self._gap_after = np.diff([index for index, point in enumerate(points) if point.trusted]) > 1

    def encloses(self, low: float, high: float) -> bool:
        """Whether trusted points lie so close on both sides that nothing can hide."""
        below, above = self.frequency[self.frequency <= low], self.frequency[self.frequency >= high]
        return bool(len(below) and len(above) and above[0] / below[-1] < NEAR_ENOUGH)

    def _where(self, curve: Reals, level: float, other: Reals, margin: Callable[[float], float]) -> list[_Crossing]:
        """Across a gap the margin is unknown, and ranks as the least that its two ends allow."""
        above = curve > level
        found = []
        for i in np.flatnonzero(above[:-1] != above[1:]):
            share = (level - curve[i]) / (curve[i + 1] - curve[i])
            low, high = map(float, self.frequency[i : i + 2])
            value = margin(float(other[i] + share * (other[i + 1] - other[i])))
            if self._gap_after[i]:
                ends = [margin(float(end)) for end in other[i : i + 2]]
                value = min(ends, key=abs) if ends[0] * ends[1] > 0 else 0
            found.append(
                _Crossing(float(low * (high / low) ** share), value, (low, high) if self._gap_after[i] else None)
            )
        return found

    def crossings(self) -> tuple[_Crossing | None, _Crossing | None, _Crossing | None]:
        """Those of the phase margin, the gain margin and the bandwidth."""
        gain, phase = decibels(self.response.open_loop), degrees(self.response.open_loop)
        closed = decibels(self.response.closed_loop)
        turns = range(int(phase.min() // 360), int(phase.max() // 360) + 1)
        of_phase = self._where(gain, 0, phase, lambda angle: angle % 360 - 180)
        of_gain = [each for turn in turns for each in self._where(phase, 360 * turn + 180, gain, operator.neg)]
        falls = self._where(closed, HALF_POWER_DB, closed, float) if closed[0] > HALF_POWER_DB else []

        def least(crossings: list[_Crossing]) -> _Crossing | None:
            return min(crossings, key=lambda each: abs(each.margin), default=None)

        return least(of_phase), least(of_gain), falls[0] if falls else None
