"""What a campaign is to run."""

from dataclasses import dataclass, field

from rtloop.errors import UserError
from rtloop.lab.database import PERIOD, RECORDS
from rtloop.quantities import format_rate, format_time, parse_count

WAITS = ("sleep", "hybrid", "spin")
LOADS = ("idle", "ca", "hackbench", "pi_stress", "stress-ng")
CYCLICTEST_MODES = ("beside", "after", "off")


def parse_cpu(value: object) -> str:
    if str(value).strip().lower() == "last":
        return "last"
    try:
        return str(parse_count(value, 0, 1023))
    except UserError as error:
        raise UserError(f"{error}, or last") from None


@dataclass(frozen=True)
class Cell:
    rate: float
    wait: str
    tuned: bool
    # One of LOADS, or several joined by +
    load: str
    duration: float

    @property
    def loads(self) -> list[str]:
        return self.load.split("+")

    @property
    def setup(self) -> str:
        return f"{'tuned' if self.tuned else 'untuned'} {self.wait}"

    @property
    def situation(self) -> str:
        return f"{format_rate(self.rate)}, {self.load}, {format_time(self.duration)}"

    def __str__(self) -> str:
        return f"{self.setup}, {self.situation}"

    @property
    def why_impossible(self) -> str:
        if self.wait == "spin" and not self.tuned:
            return "wait=spin needs a CPU of its own"
        if self.wait == "spin" and "pi_stress" in self.loads:
            return "a spinning loop never lets pi_stress run"
        return ""


@dataclass(frozen=True)
class Search:
    """For the highest rate at which a tuned loop misses no more than a percentage of its ticks."""

    wait: str
    load: str
    duration: float
    lowest: float
    highest: float
    missed: float

    def trial(self, rate: float) -> Cell:
        return Cell(rate, self.wait, True, self.load, self.duration)

    def __str__(self) -> str:
        return f"tuned {self.wait}, {self.load}, {format_time(self.duration)}, at most {self.missed:g}% missed"


@dataclass(frozen=True)
class Settings:
    """What all cells share."""

    cpu: str = "last"
    priority: int = 90
    cyclictest: str = "beside"
    ca_records: int = RECORDS
    ca_period: float = PERIOD
    # More options for loopCreate, and iocsh lines in place of the simulated device
    options: str = ""
    nodes: str = ""
    # Thread rules for the tuned cells
    rules: str = ""


@dataclass(frozen=True)
class Plan:
    name: str
    settings: Settings
    cells: list[Cell] = field(default_factory=list)
    searches: list[Search] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
