"""Plans the bursts that measure a response matrix, and plays them."""

import math
import numbers
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rtloop.errors import UserError
from rtloop.offline import arguments
from rtloop.offline.arguments import Floats, about
from rtloop.orbit.access import AnyLoop, Block, block_of, require_running
from rtloop.orbit.bursts import Burst, Player
from rtloop.orbit.estimate import RATIO, Estimate, Repeat
from rtloop.orbit.fitting import Complexes, fit
from rtloop.orbit.names import with_names
from rtloop.orbit.response import LEFT_OUT, ResponseMatrix
from rtloop.quantities import parse_rate
from rtloop.terminal import some_of

MOST_TONES = 32
FEWEST_REPEATS, MOST_REPEATS = 4, 64
# In a record. With fewer, a tone looks like drift.
FEWEST_PERIODS = 5
SETTLING_PERIODS, SHORTEST_SETTLING = 2, 0.04
ATTEMPTS = 3
# Of the default frequency, for a plant that is too slow for it
LOWERINGS = (1, 3, 10)
ROUND_TRIP_SECONDS = 0.1


class TooSlowError(UserError):
    pass


def _whole(name: str, value: int, lowest: int, highest: int) -> int:
    if not isinstance(value, numbers.Integral) or not lowest <= value <= highest:
        raise UserError(f"{name}={value!r:.60}: accepted is a whole number from {lowest} to {highest}")
    return int(value)


class Measurement:
    """It keeps its complete repeats, so that one which ends early may still have a result."""

    def __init__(self, block: Block, amplitude: ArrayLike, tones: int, repeats: int) -> None:
        self._block = block
        self._wanted = _whole("repeats", repeats, FEWEST_REPEATS, MOST_REPEATS)
        width = len(block.setting("amplitude"))
        with about("amplitude"):
            given = arguments.floats(amplitude)
            if given.ndim and given.shape != (width,):
                raise UserError(f"it has {given.size} numbers. Accepted: one, or {width}, one for each actuator")
            if not (np.all(np.isfinite(given) & (given >= 0)) and given.any()):
                raise UserError("accepted are numbers above 0, and 0 for an actuator that is to be left out")
        self._amplitude = np.broadcast_to(given, width)
        self._driven = np.flatnonzero(self._amplitude)
        # Neighbours go into different groups, since their tones would add up at the same monitors.
        count = math.ceil(len(self._driven) / _whole("tones", tones, 1, MOST_TONES))
        self._groups = [np.arange(first, len(self._driven), count) for first in range(count)]
        # Whole periods in a record, and within one octave, which keeps each tone clear of the others' harmonics
        self._periods = max(len(self._groups[0]), FEWEST_PERIODS) + np.arange(len(self._groups[0]))
        self._monitor_names, self._actuator_names = block.channel_names()
        self._random = np.random.default_rng(1)
        self._frequency = 0.0
        self._repeats: list[Repeat] = []
        self._flaws: dict[int, str] = {}

    def run(self, frequency: float | None, progress: Callable[[str], None]) -> None:
        require_running(self._block)
        rate = self._block.rate(wanted=8 * (frequency or 0))
        if frequency is not None and frequency > rate / 8:
            raise UserError(f"the frequency, {frequency:g} Hz, is too high. Accepted: up to an eighth of the rate")
        # The measured rate is a little off.
        choices = [frequency] if frequency else [float(f"{rate / 100:.2g}") / each for each in LOWERINGS]
        player = Player(self._block, self._actuator_names)
        with player.restoring():
            self._block.put("amplitude", self._amplitude)  # so that a refusal comes before the first tone
            for self._frequency in choices:
                try:
                    self._run_repeats(player, progress)
                    break
                except TooSlowError:
                    self._repeats, self._flaws = [], {}
                    if self._frequency == choices[-1]:
                        raise

    def _run_repeats(self, player: Player, progress: Callable[[str], None]) -> None:
        each_group = sum(sum(self._times(slower)) + ROUND_TRIP_SECONDS for slower in (RATIO, 1))
        for number in range(self._wanted):
            # A response that differs at half the amplitude is not linear.
            share = 0.5 if number % 4 == 1 else 1
            pairs = []
            for index, group in enumerate(self._groups):
                left = each_group * ((self._wanted - number) * len(self._groups) - index)
                place = f"repeat {number + 1} of {self._wanted}, group {index + 1} of {len(self._groups)}"
                progress(f"{place}, up to {self._frequency:.3g} Hz: about {left:.0f} s left")
                periods = self._random.permutation(self._periods)[: len(group)]
                pairs.append([self._take(player, self._burst(group, periods, share, slower)) for slower in (RATIO, 1)])
            order = np.argsort(np.concatenate(self._groups))
            slow, fast = (np.hstack(columns)[:, order] for columns in zip(*pairs, strict=True))
            self._repeats.append(Repeat(slow, fast, share))
            self._refuse_lag()

    def _times(self, slower: float) -> tuple[float, float]:
        """For settling, and for the record."""
        period = slower / self._frequency
        return max(SETTLING_PERIODS * period, SHORTEST_SETTLING), float(self._periods[-1] * period)

    def _burst(self, group: NDArray[np.intp], periods: NDArray[np.intp], share: float, slower: float) -> Burst:
        settle, duration = self._times(slower)
        amplitude, frequency, phase = np.zeros((3, len(self._amplitude)))
        actuators = self._driven[group]
        amplitude[actuators] = share * self._amplitude[actuators]
        frequency[actuators] = periods / duration
        phase[actuators] = self._random.uniform(0, 360, len(group))
        return Burst(amplitude, frequency, phase, settle, duration)

    def _take(self, player: Player, burst: Burst) -> Complexes:
        """A monitor is given up only if playing the burst again does not help."""
        last = None
        for _ in range(ATTEMPTS):
            last = fit(burst, player.play(burst)) or last
            if last and last.flaws.keys() <= self._flaws.keys():
                break
        if not last:
            raise UserError("the loop missed too many ticks for the tones to be told apart: see its PV Missed")
        self._flaws = last.flaws | self._flaws
        if len(self._flaws) == len(last.response):
            raise UserError(f"every monitor was {' or '.join(sorted(set(self._flaws.values())))}")
        return last.response

    def _refuse_lag(self) -> None:
        if len(self._repeats) > 1 and (found := Estimate(self._repeats).too_slow(list(self._flaws))):
            kind, index = found
            if kind == "actuator":
                which = with_names([int(self._driven[index])], self._actuator_names)
            else:
                which = with_names([index], self._monitor_names)
            raise TooSlowError(
                f"{kind} {which} lags too much at up to "
                f"{self._frequency:.3g} Hz for its steady response to be found: give a lower frequency"
            )

    @property
    def has_result(self) -> bool:
        return len(self._repeats) >= FEWEST_REPEATS

    def result(self) -> ResponseMatrix:
        estimate = Estimate(self._repeats)
        monitors, columns = estimate.unknown(self._flaws)
        if len(monitors) == len(estimate.matrix) or len(columns) == len(self._driven):
            reasons = some_of(sorted({*monitors.values(), *columns.values()}))
            raise UserError(f"nothing could be measured: {reasons}. Check the wiring, or change the amplitude")
        actuators = dict.fromkeys(np.flatnonzero(self._amplitude == 0).tolist(), LEFT_OUT)
        actuators |= {int(self._driven[column]): why for column, why in columns.items()}

        def whole(values: Floats, unknown: float) -> Floats:
            spread = np.zeros((len(values), len(self._amplitude)))
            spread[:, self._driven] = values
            spread[list(monitors)] = spread[:, list(actuators)] = unknown
            return spread

        matrix, error = whole(estimate.matrix, 0), whole(estimate.error, np.nan)
        names = self._monitor_names, self._actuator_names
        return ResponseMatrix(matrix, error, monitors, actuators, len(self._repeats), self._frequency, *names)


def measure_response(
    loop: AnyLoop,
    amplitude: ArrayLike,
    *,
    block: str = "tones",
    frequency: float | str | None = None,
    tones: int = 16,
    repeats: int = 8,
    progress: Callable[[str], None] | None = None,
) -> ResponseMatrix:
    """Measures the steady response of a multitone block's monitors to its actuators, with the feedback open.

    loop: a prefix, an rtloop.Client, or an rtloop.Loop, which is run on its `sim` plant.
    amplitude: each tone's peak, for all actuators or for each. 0 leaves one out.
    frequency: of the highest tone. By default a hundredth of the loop's rate, or less if the plant lags.
    tones: how many actuators move at once.
    """
    with about("frequency"):
        highest = None if frequency is None else parse_rate(frequency)
    with block_of(loop, block, "multitone", "duration") as found:
        measurement = Measurement(found, amplitude, tones, repeats)
        measurement.run(highest, progress or (lambda _: None))
    return measurement.result()
