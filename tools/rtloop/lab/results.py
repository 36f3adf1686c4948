"""A campaign's results, and their file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from rtloop.documents import validate
from rtloop.errors import UserError
from rtloop.host.findings import Finding
from rtloop.lab.plan import Cell, Search, Settings
from rtloop.measures.distribution import Distribution
from rtloop.saving import replace_file
from rtloop.textfiles import check_format

FORMAT, VERSION = "rtloop-results", 1
CONDITIONS = {
    "frequency_mhz": "Clock, MHz",
    "temperature_c": "Temperature, °C",
    "loop_load_percent": "Loop thread, % of a CPU",
    "ioc_load_percent": "IOC, % of a CPU",
    "cpu_load_percent": "Loop's CPU, % busy",
    "host_load_percent": "Host, % busy",
}


@dataclass(frozen=True)
class Outcome:
    cell: Cell
    # False for a cell that was interrupted
    complete: bool
    started: str
    seconds: float
    cycles: int
    missed: int
    # The loop's measures, and cyclictest's
    measures: dict[str, Distribution]
    governor: str = ""
    # The minimum, mean and maximum of each reading that the host offers
    conditions: dict[str, dict[str, float]] = field(default_factory=dict)
    # What makes the figures mean less than they seem to
    notes: list[str] = field(default_factory=list)
    ca_load: dict[str, float] = field(default_factory=dict)
    # A loop that hangs, or whose device has failed, misses no tick and has no slow cycle.
    fault: str = ""

    @property
    def missed_percent(self) -> float:
        return 100 * self.missed / (self.cycles + self.missed) if self.cycles else 100.0


@dataclass
class SearchOutcome:
    search: Search
    trials: list[Outcome] = field(default_factory=list)
    complete: bool = False

    def sustained(self, trial: Outcome) -> bool:
        return not trial.fault and trial.missed_percent <= self.search.missed

    @property
    def highest(self) -> float | None:
        return max((trial.cell.rate for trial in self.trials if self.sustained(trial)), default=None)


@dataclass
class Results:
    name: str
    host: dict[str, str]
    settings: Settings
    audit: list[dict[str, str]] = field(default_factory=list)
    cells: list[Outcome] = field(default_factory=list)
    searches: list[SearchOutcome] = field(default_factory=list)
    # False until every cell and search has run
    complete: bool = False

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        for saved, search in zip(fields["searches"], self.searches, strict=True):
            saved["highest"] = search.highest
        return {"format": FORMAT, "version": VERSION, **fields}

    def to_bytes(self) -> bytes:
        return (json.dumps(self.to_json(), separators=(",", ":"), allow_nan=False) + "\n").encode()

    def save(self, path: Path) -> None:
        replace_file(path, self.to_bytes())


@dataclass
class _Span:
    min: float
    mean: float
    max: float


def from_json(document: Any, path: Path) -> Results:
    check_format(document, path, FORMAT, VERSION)
    results = validate(Results, document, where := f"{path} is damaged")
    validate(list[Finding], results.audit, f"{where}: audit")
    for outcome in (*results.cells, *(trial for search in results.searches for trial in search.trials)):
        validate(dict[str, _Span], outcome.conditions, f"{where}: the conditions of {outcome.cell}")
        for name, values in outcome.measures.items():
            values.bins.sort()
            if flaw := values.flaw():
                raise UserError(f"{where}: {name} of {outcome.cell}: {flaw}")
    return results
