"""Has an excite block measure one frequency after another."""

import contextlib
import math
import time
from collections.abc import Callable, Iterable, Iterator

from rtloop.blockpvs import POLL_SECONDS, BlockPvs
from rtloop.bode.response import Point, Response
from rtloop.errors import UserError

# The elements of the block's `result`, and its statuses
RUN, STATUS, FREQUENCY, IN_REAL, IN_IMAGINARY, OUT_REAL, OUT_IMAGINARY, COHERENCE, DISTURBED, CLIPPED = range(10)
RUNNING, COMPLETE = 0, 1
ENDINGS = {2: "someone stopped the tone", 3: "the loop was disabled", 4: "the tone's lease ran out"}
STATE_RUNNING = 1

SHORTEST_SEGMENT_SECONDS = 0.02
SHORTEST_SEGMENT_CYCLES = 40
RENEW_SECONDS = 0.05
# A crossing is measured again unless its neighbours are this near, as a ratio of frequencies.
NEAR_ENOUGH = 1.02
REFINEMENTS = 2


class Sweep:
    def __init__(self, pvs: BlockPvs, settle: float, attempts: int) -> None:
        self.attempts = attempts
        self.pvs = pvs
        self.settle = settle
        self.points: list[Point] = []
        pvs.get("result")
        self.require_running()
        self.rate = self._read_rate()

    def _read_rate(self) -> float:
        """An IOC that has only just started has none yet."""
        deadline = time.monotonic() + self.pvs.loop.timeout
        while not (rate := float(self.pvs.loop.get("Rate"))) > 0:
            if time.monotonic() > deadline:
                raise UserError(f"{self.pvs.loop.prefix}Rate shows no cycles")
            time.sleep(POLL_SECONDS)
        return rate

    def require_running(self) -> None:
        self.pvs.refuse_hold()
        if self.pvs.loop.get("State") != STATE_RUNNING:
            fault = self.pvs.loop.text("Fault")
            raise UserError(f"the loop has a fault: {fault}" if fault else "the loop is not enabled")

    @contextlib.contextmanager
    def exciting(self, amplitude: float, channel: int, segments: int) -> Iterator[None]:
        result = self.pvs.get("result")
        if result[RUN] and result[STATUS] == RUNNING:
            raise UserError(f"{self.pvs.block} is busy with another measurement")
        try:
            for name, value in {"channel": channel, "segments": segments, "amplitude": amplitude}.items():
                self.pvs.put(name, value)
            yield
        finally:
            with contextlib.suppress(UserError):
                self.pvs.put("stop")
                self.pvs.put("amplitude", 0)

    def measure(self, frequency: float) -> Point:
        segment = max(SHORTEST_SEGMENT_SECONDS, SHORTEST_SEGMENT_CYCLES / self.rate)
        self.require_running()
        self.pvs.put("frequency", frequency)
        self.pvs.put("periods", max(2, math.ceil(frequency * segment)))
        self.pvs.put("settle", max(self.settle, 1 / frequency))
        run = self.pvs.get("result")[RUN] + 1
        self.pvs.put("start")
        deadline = time.monotonic() + self.pvs.loop.timeout
        while (result := self.pvs.get("result"))[RUN] != run or result[STATUS] == RUNNING:
            if result[RUN] > run or (result[RUN] < run and time.monotonic() > deadline):
                raise UserError(f"{self.pvs.block} is not measuring what was asked: is someone else using it?")
            self.require_running()
            self.pvs.put("renew")
            time.sleep(RENEW_SECONDS)
        if result[STATUS] != COMPLETE:
            self.require_running()
            raise UserError(f"the measurement at {frequency:.4g} Hz ended early: {ENDINGS[int(result[STATUS])]}")
        before, after = complex(*result[IN_REAL:OUT_REAL]), complex(*result[OUT_REAL:COHERENCE])
        quality = float(result[COHERENCE]), int(result[DISTURBED]), bool(result[CLIPPED])
        return Point(float(result[FREQUENCY]), before, after, *quality)

    def run(self, frequencies: Iterable[float], refine: bool, progress: Callable[[Point], None]) -> None:
        """Adds to `points`, so that a sweep which ends early leaves what it has."""

        def add(frequency: float) -> None:
            point = self.measure(frequency)
            for _ in range(self.attempts - 1):
                if point.disturbed:
                    point = max(point, self.measure(frequency), key=lambda each: (not each.disturbed, each.coherence))
            self.points = [*(each for each in self.points if each.frequency != point.frequency), point]
            progress(point)

        for frequency in frequencies:
            add(frequency)
        for _ in range(REFINEMENTS if refine else 0):
            for crossing in Response(self.points).frequencies_to_refine():
                if all(abs(math.log(crossing / point.frequency)) > math.log(NEAR_ENOUGH) for point in self.points):
                    add(crossing)
