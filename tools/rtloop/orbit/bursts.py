"""Has a multitone block play one burst after another."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rtloop.errors import UserError
from rtloop.offline.arguments import Floats
from rtloop.orbit.access import WAIT_SECONDS, Block, require_running
from rtloop.orbit.names import with_names

# The elements of the block's `result`, and its statuses
RUN, STATUS, ACTUATOR = range(3)
RUNNING, COMPLETE = 0, 1
ENDINGS = {
    2: "someone stopped the tones",
    3: "the loop was disabled",
    4: "the tones' lease ran out",
    5: "the command for actuator {} moved. Feedback would cancel the tones: set the controller's mode to manual",
    6: "actuator {} did not get its tone whole, as at a min, max, slew or ramp: lower its amplitude. If it is "
    "switched off, give it 0 in --amplitude-file. No other block may change the signal before the device",
}
SETTINGS = ("amplitude", "frequency", "phase", "settle", "duration")
LONGEST_FADE_SECONDS = 1


@dataclass(frozen=True)
class Burst:
    """The arrays have an element for each actuator. Its amplitude is 0 if it has no tone."""

    amplitude: Floats
    frequency: Floats
    phase: Floats
    settle: float
    duration: float


class Player:
    def __init__(self, block: Block, actuator_names: Sequence[str]) -> None:
        self._block, self._actuator_names = block, actuator_names
        self._run = block.get("result")[RUN]
        if self._is_playing():
            raise UserError(f"{block.name} is busy with another measurement")

    @contextlib.contextmanager
    def restoring(self) -> Iterator[None]:
        """Ends with the tones faded out, and the block's parameters as they were."""
        block = self._block
        before = {name: block.setting(name) for name in SETTINGS}
        try:
            yield
        finally:
            with contextlib.suppress(UserError):
                if block.get("result")[RUN] > self._run:
                    raise UserError("the block is someone else's now")
                block.press("stop")
                for name, value in before.items():
                    block.put(name, value.item() if name in ("settle", "duration") else value)
                self._wait_until(lambda: not self._is_playing(), LONGEST_FADE_SECONDS)

    def _wait_until(self, condition: Callable[[], bool], seconds: float) -> None:
        """It counts its waits, since an rtloop.Loop has a time of its own."""
        for _ in range(math.ceil((2 * seconds + self._block.timeout) / WAIT_SECONDS)):
            self._block.wait()
            if condition():
                return
        raise UserError(f"{self._block.name} does not finish its burst: has a sequence stopped the block?")

    def _renew(self) -> bool:
        """Returns whether the burst has ended instead."""
        result = self._block.get("result")
        require_running(self._block)
        # While a trigger pauses, the block has yet to see `start`.
        if result[RUN] == self._run - 1:
            return False
        self._require_run(result[RUN])
        if result[STATUS] == RUNNING:
            self._block.press("renew")
        elif result[STATUS] != COMPLETE:
            actuator = with_names([int(result[ACTUATOR])], self._actuator_names)
            raise UserError(ENDINGS[int(result[STATUS])].format(actuator))
        return bool(result[STATUS] == COMPLETE)

    def _is_playing(self) -> bool:
        result = self._block.get("result")
        return bool(result[RUN] and result[STATUS] == RUNNING)

    def _require_run(self, run: float) -> None:
        if run != self._run:
            raise UserError(f"{self._block.name} is not playing what was asked: is someone else using it?")

    def play(self, burst: Burst) -> Floats:
        """Returns the block's record."""
        block = self._block
        self._require_run(block.get("result")[RUN])
        for name in SETTINGS:
            block.put(name, getattr(burst, name))
        require_running(block)
        self._run += 1
        block.press("start")
        self._wait_until(self._renew, burst.settle + burst.duration + LONGEST_FADE_SECONDS)
        if not all(np.all(block.setting(name) == getattr(burst, name)) for name in SETTINGS):
            raise UserError(f"the settings of {block.name} have changed: is someone else using it?")
        # It is published with the result, but may be the later of the two.
        if (record := block.get("record"))[0] < self._run:
            self._wait_until(lambda: bool(block.get("record")[0] >= self._run), 0)
            record = block.get("record")
        self._require_run(record[0])
        return record
