"""Has an excite block measure one frequency after another."""

import contextlib
import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from rtloop.blockpvs import BlockPvs, measured_rate, refuse_clamping, require_running
from rtloop.bode.linearity import checked
from rtloop.bode.response import NEAR_ENOUGH, Point, Response
from rtloop.errors import UserError
from rtloop.restorer import preserving

# The elements of the block's `result`, and its statuses
RUN, STATUS, FREQUENCY, IN_REAL, IN_IMAGINARY, OUT_REAL, OUT_IMAGINARY, COHERENCE, DISTURBED, CLIPPED = range(10)
RUNNING, COMPLETE = 0, 1
LIMITED, DISTORTED = 1, 2
ENDINGS = {2: "someone stopped the tone", 3: "the loop was disabled", 4: "the tone's lease ran out"}
SETTINGS = ("amplitude", "channel", "frequency", "periods", "segments", "settle")

SHORTEST_SEGMENT_SECONDS = 0.02
SHORTEST_SEGMENT_CYCLES = 40
RENEW_SECONDS = 0.05
REFINEMENTS = 2
# As a ratio of frequencies: enough to move a harmonic off a steady disturbance, such as mains hum.
SIDESTEP = 0.93


class Sweep:
    def __init__(self, pvs: BlockPvs, amplitude: float, segments: int, settle: float, attempts: int) -> None:
        self.pvs = pvs
        self.amplitude = amplitude
        self.segments = segments
        self.attempts = attempts
        self.settle = settle
        self.points: list[Point] = []
        self._limited_anyway: dict[str, bool] = {}
        try:
            pvs.get("result")
        except UserError:
            advice = "name yours, or add one behind the controller and restart the IOC"
            raise UserError(f"the loop {pvs.loop.prefix} has no excite block {pvs.block}: {advice}") from None
        try:
            self._limited_by()
        except UserError as error:
            raise UserError(f"{error}. An IOC of an earlier rtloop lacks it, and misses limits: rebuild it") from None
        self.require_running()
        self.rate = measured_rate(pvs.loop)

    def _limited_by(self) -> str:
        return self.pvs.loop.text(self.pvs.name("limitedBy"))

    def require_running(self) -> None:
        self.pvs.refuse_hold()
        require_running(self.pvs.loop)

    @contextlib.contextmanager
    def exciting(self, channel: int) -> Iterator[None]:
        result = self.pvs.get("result")
        if result[RUN] and result[STATUS] == RUNNING:
            raise UserError(f"{self.pvs.block} is busy with another measurement")
        names = list(map(self.pvs.name, SETTINGS))
        self.pvs.loop.connect(names)
        refuse_clamping(self.pvs.loop, self.pvs.name("amplitude"), self.amplitude)
        with preserving(self.pvs.loop, names):
            try:
                for name, value in {"channel": channel, "segments": self.segments, "amplitude": self.amplitude}.items():
                    self.pvs.put(name, value)
                yield
            finally:
                with contextlib.suppress(UserError):
                    self.pvs.put("stop")

    def _measure_once(self, frequency: float, amplitude: float) -> Point:
        segment = max(SHORTEST_SEGMENT_SECONDS, SHORTEST_SEGMENT_CYCLES / self.rate)
        self.require_running()
        self.pvs.put("amplitude", amplitude)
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
        point = Point(float(result[FREQUENCY]), before, after, float(result[COHERENCE]), int(result[DISTURBED]))
        point.segments = self.segments
        if result[CLIPPED] == LIMITED:
            self.pvs.put("renew")  # completes after an update, so that the text is as new as the result
            return replace(point, limited_by=self._limited_by() or "something was limited")
        return replace(point, distorted=bool(result[CLIPPED] == DISTORTED))

    def _measure(self, frequency: float, amplitude: float) -> Point:
        point = self._measure_once(frequency, amplitude)
        for _ in range(self.attempts - 1):
            if point.disturbed:
                again = self._measure_once(frequency, amplitude)
                point = max(point, again, key=lambda each: (not each.disturbed, each.coherence))
        return point

    def measure(self, frequency: float, may_sidestep: bool = True) -> Point:
        full = self._measure(frequency, self.amplitude)
        has_harmonics, point = full.distorted, replace(full, distorted=False)
        if point.trusted:
            point = checked(point, lambda share: self._measure(frequency, share * self.amplitude))
        if has_harmonics and not point.spoilt and may_sidestep:
            return self.measure(SIDESTEP * frequency, may_sidestep=False)
        return replace(point, distorted=True) if has_harmonics else point

    def run(self, frequencies: Iterable[float], refine: bool, progress: Callable[[Point], None]) -> None:
        """Adds to `points`, so that a sweep which ends early leaves what it has."""

        def add(frequency: float) -> None:
            point = self.measure(frequency)
            # Rounding may bring a frequency up twice. A spoilt point is never forgotten.
            same = [each for each in self.points if each.frequency == point.frequency]
            kept = max([point, *same], key=lambda each: each.spoilt)
            self.points = [*(each for each in self.points if each not in same), kept]
            progress(point)
            if cause := point.limited_by:
                if cause not in self._limited_anyway:
                    self._measure_once(frequency, 0)  # lets the tone die away
                    self._limited_anyway[cause] = bool(self._measure_once(frequency, 0).limited_by)
                point.limited_anyway = self._limited_anyway[cause]

        for frequency in frequencies:
            add(frequency)
        for _ in range(REFINEMENTS if refine else 0):
            for crossing in Response(self.points).frequencies_to_refine():
                if all(abs(math.log(crossing / point.frequency)) > math.log(NEAR_ENOUGH) for point in self.points):
                    add(crossing)
