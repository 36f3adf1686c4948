"""Steps a running pid's setpoint, and records each response."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from rtloop.blockpvs import require_running
from rtloop.errors import UserError
from rtloop.pidpvs import PidPvs
from rtloop.restorer import Restorer
from rtloop.tuning.recording import Progress, Recorder
from rtloop.tuning.series import Reals, Ticks
from rtloop.tuning.step import LEAST_ROWS, StepResponse, step_response

MOST_VALUES = 1 << 25
# The share of the step with which a channel is tried whose error stands still
PROBE = 0.02
VECTOR_ADVICE = "give it a vector in the loop's description, as in setpoint=[0]"


class Stepper:
    """It moves each channel between levels from 0 to 1, which are shares of the step."""

    def __init__(
        self,
        pid: PidPvs,
        restorer: Restorer,
        recorder: Recorder,
        size: float,
        duration: float,
        channel: int | None,
        progress: Progress,
    ) -> None:
        self.pid, self._restorer, self._recorder, self._size, self._progress = pid, restorer, recorder, size, progress
        self._origin = restorer.borrow(pid.name("setpoint"), walks=True)
        self.has_vector = np.size(self._origin) == pid.width
        if channel is not None and not self.has_vector:
            raise UserError(f"{pid.title}:setpoint is one number for all channels: {VECTOR_ADVICE}, or step them all")
        self.channels = list(range(pid.width)) if channel is None else [channel]
        if len(every := recorder.names(f"{pid.block}.error")) != pid.width:
            raise UserError(f"{recorder.block} must record all {pid.width} elements of {pid.block}.error")
        self._columns = [every[channel] for channel in self.channels]
        self._count = round(duration * recorder.rate)
        self._rest = self._count // 2
        if not 4 * LEAST_ROWS <= self._count <= MOST_VALUES / len(self.channels):
            least, most = (each / recorder.rate for each in (4 * LEAST_ROWS, MOST_VALUES / len(self.channels)))
            raise UserError(f"the duration is {duration:g} s. Accepted for this loop: {least:.3g} s to {most:.3g} s")
        self._levels: Reals = np.zeros(pid.width)
        # The channels whose output has not followed a step of all, as when a switchoff block holds their actuators
        self.idle: list[int] = []

    def without_feedback(self) -> list[int]:
        """The channels whose output moves while their error does not. A whole step would run them into a limit."""
        resting = self._errors(int(self.pid.loop.get("Tick")), self._rest, "at rest")
        if not len(resting) or not (still := (resting == resting[0]).all(axis=0)).any():
            return []
        before = self._outputs()
        _, latest = self._move(self._spread(self.channels, PROBE))
        left = (self._errors(latest, self._count, "a small step") - resting[0]) / (PROBE * self._size)
        still &= (abs(left - 1) < 1e-3).all(axis=0) & (self._outputs() != before) & (len(left) >= LEAST_ROWS)
        if still.any():
            # This takes back what they have integrated.
            _, latest = self._move(self._spread(self.channels, -PROBE))
            list(self._rows(latest, self._count, "back"))
        _, latest = self._move(self._spread(self.channels, 0))
        list(self._rows(latest, self._rest, "back"))
        found: list[int] = np.array(self.channels)[still].tolist()
        return found

    def step(self, level: float) -> StepResponse | None:
        """Of all its channels. None if the step's own cycle was lost."""
        before, share = self._outputs(), level - self._levels[self.channels[0]]
        found = self._step(self._spread(self.channels, level), share * self._size)
        if found and level == 1:
            finals, is_still = np.array([each.final for each in found.curves]), self._outputs() == before
            self.idle = np.array(self.channels)[is_still & (finals < 0.5)].tolist()
        return found

    def step_along(self, channels: list[int], pattern: Reals) -> StepResponse | None:
        """A channel that is to step downwards first goes up, so that none leaves the range of the whole step."""
        _, latest = self._move(self._spread(channels, np.maximum(-pattern, 0)))
        list(self._rows(latest, self._count, "before a pattern"))
        return self._step(self._spread(channels, np.maximum(pattern, 0)), self._size)

    def _spread(self, channels: list[int], levels: Reals | float) -> Reals:
        every = np.zeros(self.pid.width)
        every[channels] = levels
        return every

    def _errors(self, first: int, count: int, title: str) -> Reals:
        return np.concatenate([error for error, _ in self._rows(first, count, title)])

    def _outputs(self) -> Reals:
        return np.asarray(np.atleast_1d(self.pid.get("out"))[self.channels])

    def _rows(self, first: int, count: int, title: str) -> Iterator[tuple[Reals, Ticks]]:
        return self._recorder.rows(self._columns, first, count, title, self._progress)

    def _move(self, levels: Reals) -> tuple[int, int]:
        """Returns a tick before the loop took them, and one at which it had."""
        require_running(self.pid.loop)
        lease = (self._count + self._rest) / self._recorder.rate + 2 * self.pid.loop.timeout
        offsets = self._size * (levels if self.has_vector and np.ndim(self._origin) else levels[0])
        (before, after), self._levels = self._restorer.put(self._origin + offsets, lease), levels
        # While a trigger pauses, a write is complete before its first cycle.
        return before, after + 1

    def _step(self, levels: Reals, size: float) -> StepResponse | None:
        """The response is per unit of `size`, which is the largest change of a channel."""
        count, rest, rate = self._count, self._rest, self._recorder.rate
        change = ((levels - self._levels) * self._size)[self.channels]
        first = int(self.pid.loop.get("Tick"))
        pieces = list(self._rows(first, rest, "at rest"))
        earliest, latest = self._move(levels)
        pieces += self._rows(first + rest, latest + count - first - rest, f"step of {size:g}")
        error, ticks = (np.concatenate(each) for each in zip(*pieces, strict=True))

        # The error jumps in the step's cycle, before the measurement can.
        rows, large = np.flatnonzero((ticks[1:] > earliest) & (ticks[1:] <= latest)) + 1, abs(change) > abs(size) / 2
        jumps = np.nanmedian((error[rows] - error[rows - 1])[:, large] / change[large], axis=1)
        if not rows.size or (jumps.max() < 0.5 and ticks[rows[-1]] - earliest > len(rows)):
            return None
        if jumps.max() < 0.5:
            raise UserError(f"the step does not stand out from the noise of {self.pid.block}.error: take a larger one")
        at = ticks[rows[np.argmax(jumps >= max(0.5, 0.7 * jumps.max()))]]
        kept = (ticks >= at - rest) & (ticks < at + count)
        if min((ticks[kept] < at).sum(), (ticks[kept] >= at).sum()) < LEAST_ROWS:
            return None
        measurement, time = (change * (ticks[:, None] >= at) - error)[kept], (ticks[kept] - at) / rate
        found = step_response(measurement, rate, at=0, size=size, time=time)
        # To one length, whatever was missed at the end
        short = count - (len(found.values) - found.before)
        values = np.pad(found.values, ((0, short), (0, 0)), constant_values=np.nan)
        return dataclasses.replace(found, values=values, channels=self.channels)
