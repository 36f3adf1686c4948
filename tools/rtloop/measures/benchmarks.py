"""What the readers of cyclictest, rtla timerlat and oslat have in common."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rtloop.documents import validate
from rtloop.errors import UserError
from rtloop.measures.distribution import Distribution

UNITS = {"us": 1.0, "ns": 0.001}
CYCLICTEST, TIMERLAT, OSLAT = "cyclictest", "timerlat", "oslat"
# In the order in which a wake-up passes them
TIMERLAT_MEASURES = ("IRQ", "Thread", "User")
MEASURES = (CYCLICTEST, *TIMERLAT_MEASURES, OSLAT)


@dataclass(frozen=True)
class Buckets(Distribution):
    """The bins may be wide, so a percentile is the top of its bin, and is never too low."""

    # Of STATISTICS, those that the file does not give. Their fields hold only estimates, for drawing.
    unknown: tuple[str, ...] = ()
    rounded_up: bool = False

    @property
    def ceiling(self) -> float:
        return math.inf if "Max" in self.unknown and self.overflow else self.max

    def value_of(self, lower: float, upper: float) -> float:
        return min(max(round(upper - (0 if self.rounded_up else self.resolution), 4), self.min), self.max)

    def statistics(self) -> dict[str, float | None]:
        return super().statistics() | dict.fromkeys(self.unknown)


@dataclass(frozen=True)
class Run:
    program: str
    # The measures of each thread or CPU
    parts: dict[str, dict[str, Distribution]]
    host: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Why the longest value may be missing, if it may
    flaw: str = ""
    has_histogram: bool = True


def buckets(
    counts: dict[int, int], width: int, total: int, figures: tuple[float, float, float], unit: float, **more: Any
) -> Buckets:
    """`counts` is by lower edge, and `figures` are the minimum, mean and maximum. Raises ValueError if they clash."""
    bins = [(round(low * unit, 3), round((low + width) * unit, 3), n) for low, n in sorted(counts.items()) if n]
    least, mean, most = (round(figure * unit, 5) for figure in figures)
    made = Buckets(total, least, mean, most, unit, bins, **more)
    if flaw := made.flaw():
        raise ValueError(flaw)
    return made


def width_note(width: int, unit: float) -> list[str]:
    return [f"a percentile is the top of its bucket, taken to be {width * unit:g} µs wide"] if width > 1 else []


def second_run(path: Path, line_number: int) -> UserError:
    return UserError(f"{path}, line {line_number}: a second run starts. Keep one run in each file")


@dataclass
class _System:
    nodename: str | None = None
    release: str | None = None
    realtime: int | None = None


def host_of(document: dict[str, Any], where: str) -> dict[str, str]:
    """From the part that every program of rt-tests writes into its JSON."""
    system = validate(_System, document.get("sysinfo", {}), f"{where}: sysinfo")
    host = {"name": system.nodename or "", "kernel": system.release or ""}
    return host | ({"preemption": "rt"} if system.realtime else {})
