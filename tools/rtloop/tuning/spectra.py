"""Power spectra by Welch's method, in constant memory, and what a loop does to them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rtloop.errors import UserError
from rtloop.terminal import some_of
from rtloop.tuning.series import Complexes, Flags, Reals, Ticks, bridged, clipped, from_arrays

# The Hann window spreads the removal of the mean over the lines below this one.
FIRST_LINE = 2
SHORTEST_SEGMENT, MOST_SEGMENT_VALUES = 16, 1 << 25
# By default a segment is this share of the record, which gives 19 averages.
SEGMENT_SHARE = 0.1
LEAST_SEGMENTS = 4
MOST_ABSENT = 0.1
# Of a band's power: 0.5 dB
MOST_BIAS = 0.12
# Of a band's frequency: how far from there its power may truly lie. That is 0.6 dB of an integrator's rejection.
MOST_LEAKAGE = 0.07
BANDS_PER_OCTAVE = 3
CACHED_VALUES = 1 << 16


@dataclass
class Spectrum:
    frequency: Reals
    # One-sided, in the signal's unit squared per Hz, with a column for each element
    densities: Reals
    names: list[str]
    # The elements that count in the whole. The others were masked, clipped, or not finite.
    used: Flags
    # The lines that gaps in the record may have falsified
    doubtful: Flags
    # The lines whose power has leaked in from other frequencies, as beside a tone or on a steep slope
    leaked: Flags
    segments: int
    # The first line of each band, and the standard error of the band's power as a share of it
    band_starts: Ticks
    band_errors: Reals
    # Of each element, about its mean, which includes what is slower than the first line
    variances: Reals
    # Each element's name at the facility, or else the same as in `names`
    titles: list[str]
    masked: Flags
    warnings: list[str] = field(default_factory=list)

    @property
    def resolution(self) -> float:
        return float(self.frequency[0] / FIRST_LINE)

    @property
    def density(self) -> Reals:
        """The mean of the elements."""
        mean: Reals = self.densities[:, self.used].mean(axis=1)
        return mean

    @property
    def integrated_rms(self) -> Reals:
        """From the first frequency up to each."""
        return np.asarray(np.sqrt(np.cumsum(self.density) * self.resolution))

    @property
    def rms(self) -> float | None:
        """Of all lines. None if the doubtful ones matter."""
        is_known = self.density[self.doubtful].sum() <= MOST_BIAS * self.density.sum()
        return float(self.integrated_rms[-1]) if is_known else None

    @property
    def total_rms(self) -> float:
        return math.sqrt(self.variances[self.used].mean())

    @property
    def rms_of_each(self) -> Reals:
        """About its mean. NaN for an element that was left out."""
        return np.where(self.used, np.sqrt(self.variances), np.nan)


def _left_out(why: str, titles: Sequence[str], which: Flags) -> list[str]:
    named = [titles[index] for index in np.flatnonzero(which)]
    return [f"left out, since they {why}: {some_of(named)}"] if named else []


def segment_length(rate: float, seconds: float, resolution: float | None) -> int:
    if resolution is not None and not 0 < resolution < math.inf:
        raise UserError(f"the resolution is {resolution:g}. Accepted: Hz, above 0")
    length = 2 * round(rate / resolution / 2) if resolution else 2 * round(SEGMENT_SHARE * seconds * rate / 2)
    if length < SHORTEST_SEGMENT:
        advice = f"ask for a resolution below {rate / SHORTEST_SEGMENT:g} Hz" if resolution else "measure for longer"
        raise UserError(f"at {rate:g} Hz, a segment would have only {length} cycles: {advice}")
    if (needed := (LEAST_SEGMENTS + 1) / 2 * length / rate) > seconds:
        raise UserError(f"a resolution of {rate / length:g} Hz needs at least {needed:g} s, and not {seconds:g} s")
    return length


class Averager:
    """Takes rows as they come. A segment with a few absent ticks is bridged, and one with many is left out."""

    def __init__(
        self, rate: float, length: int, names: Sequence[str], titles: Sequence[str] = (), masked: Flags | None = None
    ) -> None:
        """The caller may set more of `masked` meanwhile."""
        if length * len(names) > MOST_SEGMENT_VALUES:
            least = rate * len(names) / MOST_SEGMENT_VALUES
            raise UserError(f"{len(names)} signals need too much memory: ask for a resolution above {least:.3g} Hz")
        self._rate, self._length, self._names, self._titles = rate, length, list(names), list(titles or names)
        self._masked = np.zeros(len(names), bool) if masked is None else masked
        lines = length // 2 + 1 - FIRST_LINE
        edges = FIRST_LINE * 2 ** (np.arange(BANDS_PER_OCTAVE * math.log2(lines / FIRST_LINE)) / BANDS_PER_OCTAVE)
        self._starts = np.unique((edges + 1e-9) // 2 * 2).astype(np.int64) - FIRST_LINE
        self._power = np.zeros((lines, len(names)), order="F")
        # By band and element: how the power changes if the same gaps are made once more, elsewhere
        self._bias = np.zeros((len(self._starts), len(names)))
        # Likewise: the power, times how many lines higher it truly lies
        self._offsets = np.zeros_like(self._bias)
        self._band_powers: list[Reals] = []
        self._not_finite, self._clipped = np.zeros((2, len(names)), bool)
        # The first row, and the sums of the differences from it and of their squares
        self._origin, self._sum, self._squares = np.zeros((3, len(names)))
        self._pieces: list[tuple[Reals, Ticks]] = []
        self._next: int | None = None
        self._tried = self._rows = self._first = self._last = 0

    def add(self, values: Reals, ticks: Ticks) -> None:
        if not len(ticks):
            return
        if self._next is None:
            self._next = self._first = int(ticks[0])
            self._origin = values[0].copy()
        with np.errstate(invalid="ignore"):
            self._sum += (offsets := values - self._origin).sum(axis=0)
        self._squares += np.einsum("ij,ij->j", offsets, offsets)
        self._not_finite |= ~np.isfinite(self._squares)
        self._pieces.append((values, ticks))
        self._rows, self._last = self._rows + len(ticks), int(ticks[-1])
        while self._next + self._length <= self._last + 1:
            self._add_segment(self._next)
            self._next += self._length // 2
            self._pieces = [piece for piece in self._pieces if piece[1][-1] >= self._next]

    def _lines(self, table: Reals) -> tuple[Complexes, Complexes]:
        """Under a Hann window, which mixes three lines. Their imbalance tells where the power comes from."""
        lines = np.fft.rfft(table, axis=0)
        lines = np.concatenate([lines[FIRST_LINE - 1 :], lines[-2:-1].conj()])
        return 2 * lines[1:-1] - lines[:-2] - lines[2:], lines[:-2] - lines[2:]

    def _density(self, first: Complexes, second: Complexes) -> Reals:
        product: Reals = (first.real * second.real + first.imag * second.imag) / (3 * self._rate * self._length)
        product[-1] /= 2
        return product

    def _add_segment(self, first: int) -> None:
        self._tried += 1
        spans = [slice(*np.searchsorted(ticks, [first, first + self._length])) for _, ticks in self._pieces]
        pieces = [(values[span], ticks[span]) for (values, ticks), span in zip(self._pieces, spans, strict=True)]
        absent = np.ones(self._length, bool)
        absent[np.concatenate([ticks for _, ticks in pieces]) - first] = False
        if absent.mean() > MOST_ABSENT:
            return
        # Just beyond the longest gap, the window gives other gaps nearly the same weight.
        elsewhere = np.roll(absent, np.diff(np.flatnonzero(np.r_[True, ~absent, True])).max() + 1)
        self._band_powers.append(np.zeros(len(self._starts)))
        # A few elements at a time stay in the cache, so that a wide stream is not outrun.
        for start in range(0, len(self._names), width := max(1, CACHED_VALUES // self._length)):
            part = slice(start, start + width)
            rows = np.asfortranarray(np.concatenate([values[:, part] for values, _ in pieces]))
            rows[:, self._not_finite[part]] = 0
            self._clipped[part] |= clipped(rows)
            # A constant then gives exactly 0.
            table = rows = rows - rows[0]
            if absent.any():
                table = np.zeros((self._length, rows.shape[1]), order="F")
                table[~absent] = rows
                table = bridged(table, absent)
            lines, imbalance = self._lines(table)
            bands = np.add.reduceat(power := self._density(lines, lines), self._starts)
            self._power[:, part] += power
            self._offsets[:, part] += np.add.reduceat(self._density(lines, imbalance), self._starts)
            self._band_powers[-1] += bands[:, ~(self._clipped[part] | self._masked[part])].sum(axis=1)
            if absent.any():
                again, _ = self._lines(bridged(table, elsewhere))
                self._bias[:, part] += np.add.reduceat(self._density(again, again), self._starts) - bands

    def result(self) -> Spectrum:
        count, absent = len(self._band_powers), self._last + 1 - self._first - self._rows
        gaps = f"{absent} of {absent + self._rows} ticks were missed, or their rows lost"
        if count < LEAST_SEGMENTS:
            raise UserError(f"only {count} of {self._tried} segments can be used, since {gaps}")
        masked = self._masked.copy()
        warnings = [
            *_left_out("are not finite", self._titles, self._not_finite & ~masked),
            *_left_out("are clipped at a limit", self._titles, self._clipped & ~masked),
        ]
        if not (used := ~(self._not_finite | self._clipped | masked)).any():
            raise UserError(
                f"all signals were {'; '.join([*warnings, *_left_out('are masked', self._titles, masked)])}"
            )
        frequency = (FIRST_LINE + np.arange(len(self._power))) * self._rate / self._length
        bands = np.add.reduceat(self._power[:, used].sum(axis=1), self._starts)
        biased = abs(self._bias[:, used].sum(axis=1)) > MOST_BIAS * bands
        widths = np.diff(self._starts, append=len(frequency))
        shifted = (
            abs(self._offsets[:, used].sum(axis=1)) > MOST_LEAKAGE * (FIRST_LINE + self._starts + widths / 2) * bands
        )
        doubtful, leaked = np.repeat(biased, widths), np.repeat(shifted, widths)
        if absent:
            warnings.append(f"{gaps}: {count} of {self._tried} segments were used, with their gaps bridged")
        if doubtful.any():
            low, high = frequency[doubtful][[0, -1]]
            warnings.append(f"the gaps falsify bands between {low:.4g} and {high:.4g} Hz, which are left out")
        powers = np.array(self._band_powers)
        errors = powers.std(axis=0, ddof=1) / np.maximum(powers.mean(axis=0), 1e-300) / math.sqrt(count)
        densities = self._power / count
        densities[:, self._not_finite] = np.nan
        sums, squares = (np.where(self._not_finite, np.nan, each) / self._rows for each in (self._sum, self._squares))
        scatter = self._starts, errors, np.maximum(squares - sums**2, 0)
        return Spectrum(
            frequency, densities, self._names, used, doubtful, leaked, count, *scatter, self._titles, masked, warnings
        )


def spectrum(
    values: ArrayLike, rate: float, *, time: ArrayLike | None = None, resolution: float | None = None
) -> Spectrum:
    """Of a signal, or of a vector with a row for each cycle. Give each row's `time` if ticks may have been missed."""
    table, ticks = from_arrays(values, rate, time)
    length = segment_length(rate, (ticks[-1] + 1) / rate, resolution)
    averager = Averager(rate, length, [f"element {index}" for index in range(table.shape[1])])
    averager.add(table, ticks)
    return averager.result()


class Band(NamedTuple):
    """A third of an octave, or two lines. None is unknown."""

    low_hz: float
    high_hz: float
    closed_rms: float | None
    open_rms: float | None
    # Closed over open, so negative where the loop helps, and its standard error
    rejection_db: float | None
    error_db: float | None


@dataclass
class Spectra:
    closed: Spectrum
    open: Spectrum | None = None
    unit: str = ""
    # What the engine said was limited
    limits: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.open:
            if self.open.names != self.closed.names or not np.array_equal(self.open.frequency, self.closed.frequency):
                raise UserError("the two spectra must have the same signals and resolution")
            self.open.used = self.closed.used = self.open.used & self.closed.used
            self.open.masked = self.closed.masked = self.open.masked | self.closed.masked
            if not self.closed.used.any():
                raise UserError("every signal is masked, clipped or not finite, with the loop open or closed")

    @property
    def states(self) -> dict[str, Spectrum]:
        return {"closed": self.closed} | ({"open": self.open} if self.open else {})

    @property
    def warnings(self) -> list[str]:
        found = _left_out("are masked", self.closed.titles, self.closed.masked)
        found += [f"loop {state}: {text}" for state, each in self.states.items() for text in each.warnings]
        if self.open and not self.open.density.any():
            found.append("with the loop open nothing moves, so there is nothing to reject")
        if self.open and (leaked := self.closed.frequency[self.closed.leaked | self.open.leaked]).size:
            where = f"some bands between {leaked[0]:.4g} and {leaked[-1]:.4g} Hz"
            found.append(f"{where} show the power of their neighbours, and have no rejection: measure for longer")
        return found + [f"{limit}, so this is not the linear loop's spectrum" for limit in self.limits]

    @property
    def is_sound(self) -> bool:
        is_whole = bool((self.closed.used | self.closed.masked).all())
        return is_whole and not self.limits and not any(each.doubtful.any() for each in self.states.values())

    @property
    def _is_comparable(self) -> Flags:
        flawed = np.any([each.doubtful | each.leaked for each in self.states.values()], axis=0)
        return np.asarray(~flawed & (not self.limits))

    @property
    def rejection_db(self) -> Reals:
        """Closed over open, at each frequency. NaN where that is unknown."""
        if not self.open:
            raise UserError("the rejection needs a spectrum with the loop open")
        closed, opened = self.closed.density, self.open.density
        known = self._is_comparable & (closed > 0) & (opened > 0)
        ratio: Reals = np.divide(closed, opened, out=np.full(len(known), np.nan), where=known)
        return 10 * np.log10(ratio)

    def bands(self) -> list[Band]:
        def rms(of: Spectrum | None, lines: slice) -> float | None:
            return None if not of or of.doubtful[lines].any() else math.sqrt(means[id(of)][lines].sum() * of.resolution)

        means, starts, found = {id(each): each.density for each in self.states.values()}, self.closed.band_starts, []
        for index, lines in enumerate(map(slice, starts, [*starts[1:], None])):
            closed, opened, ratio, error = rms(self.closed, lines), rms(self.open, lines), None, None
            if self.open and closed and opened and self._is_comparable[lines].all():
                ratio = 20 * math.log10(closed / opened)
                error = 10 / math.log(10) * math.hypot(self.closed.band_errors[index], self.open.band_errors[index])
            low, high = self.closed.frequency[lines][[0, -1]].tolist()
            found.append(Band(low, high, closed, opened, ratio, error))
        return found
