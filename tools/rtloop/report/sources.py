"""The files that a report is made from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from rtloop.errors import UserError
from rtloop.lab.results import Outcome, Results, SearchOutcome
from rtloop.measures.benchmarks import CYCLICTEST, MEASURES, Run
from rtloop.measures.distribution import Distribution, merge
from rtloop.report import formats

UNFINISHED = "it did not finish"


@dataclass(frozen=True)
class Entry:
    """A campaign's cell, or a thread or CPU in another program's file."""

    name: str
    measures: dict[str, Distribution]
    outcome: Outcome | None = None
    wanted_measure: str = "Response"
    # Empty for a cell
    program: str = ""
    has_histogram: bool = True

    @property
    def main_measure(self) -> str:
        """Where a device gives no time for its tick, a loop has only Exec. Of timerlat's, the last is the longest."""
        if not self.outcome:
            return list(self.measures)[-1]
        return "Exec" if self.wanted_measure not in self.measures and "Exec" in self.measures else self.wanted_measure

    @property
    def notes(self) -> list[str]:
        notes = []
        if outcome := self.outcome:
            notes = ([] if outcome.complete else [f"interrupted after {outcome.seconds:.0f} s"]) + outcome.notes
        for name, values in self.measures.items():
            if values.overflow and self.has_histogram:
                notes.append(f"{values.overflow} of {name}'s {values.count} values lie beyond its histogram")
        return notes

    def to_json(self) -> dict[str, Any]:
        fields = {"name": self.name} | (asdict(replace(self.outcome, measures={})) if self.outcome else {})
        measures = {name: {"Count": values.count, **values.statistics()} for name, values in self.measures.items()}
        return fields | {"measures": measures, "notes": self.notes}


@dataclass(frozen=True)
class Source:
    name: str
    path: Path
    host: dict[str, str]
    entries: Sequence[Entry]
    searches: Sequence[SearchOutcome] = ()
    audit: Sequence[dict[str, str]] = field(default_factory=list)
    # Why no limit can be said to hold, if that is so
    flaw: str = ""
    # Empty for a campaign
    program: str = ""
    notes: Sequence[str] = ()

    @property
    def remarks(self) -> list[str]:
        return [self.flaw, *self.notes] if self.flaw else list(self.notes)

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "host": self.host,
            "program": self.program or "rtloop",
            "complete": not self.flaw,
            "notes": self.remarks,
            "entries": [entry.to_json() for entry in self.entries],
            "searches": [
                {**asdict(s.search), "complete": s.complete, "highest_sustained": s.highest} for s in self.searches
            ],
        }


def from_results(campaign: Results, path: Path) -> Source:
    settings = campaign.settings
    where = {"beside": "at the same time, on another CPU if tuned", "after": "afterwards, in the loop's place"}
    host = campaign.host | {
        "loop": f"CPU {settings.cpu}, priority {settings.priority} {settings.options}".strip(),
        "device": settings.nodes or "simulated in memory, so the figures leave out the converter and the bus",
        "cyclictest": where.get(settings.cyclictest, ""),
    }
    entries = [Entry(str(outcome.cell), outcome.measures, outcome) for outcome in campaign.cells]
    flaw = "" if campaign.complete else UNFINISHED
    return Source(campaign.name, path, host, entries, campaign.searches, campaign.audit, flaw)


def _from_run(run: Run, path: Path) -> Source:
    parts = run.parts
    if len(parts) > 1:
        names = [name for name in MEASURES if any(name in part for part in parts.values())]
        merged = {name: merge([part[name] for part in parts.values() if name in part]) for name in names}
        parts = {"all threads" if run.program == CYCLICTEST else "all CPUs": merged, **parts}
    entries = [Entry(name, part, program=run.program, has_histogram=run.has_histogram) for name, part in parts.items()]
    return Source(path.stem, path, run.host, entries, flaw=run.flaw, program=run.program, notes=run.notes)


def read_sources(paths: Sequence[Path], cyclictest_unit: str | None) -> list[Source]:
    """Sources of the same name are told apart by their files."""
    read = {path: formats.read(path, cyclictest_unit) for path in paths}
    sources = [_from_run(it, path) if isinstance(it, Run) else from_results(it, path) for path, it in read.items()]
    names = Counter(source.name for source in sources)
    files = Counter(source.path.name for source in sources)
    return [
        replace(s, name=f"{s.name} ({s.path.name if files[s.path.name] == 1 else s.path})") if names[s.name] > 1 else s
        for s in sources
    ]


def select(sources: Sequence[Source], words: Sequence[str], measure: str) -> list[Source]:
    """Keeps the cells and searches whose names hold every word, and chooses the measure to show."""

    def squeezed(text: str) -> str:
        return "".join(text.split()).lower()

    def matches(name: str) -> bool:
        parts = {*map(squeezed, name.split(",")), *name.split(",")[0].lower().split()}
        return all(squeezed(word) in parts for word in words)

    kept = [
        replace(
            source,
            entries=[replace(entry, wanted_measure=measure) for entry in source.entries if matches(entry.name)],
            searches=[outcome for outcome in source.searches if matches(str(outcome.search))],
        )
        for source in sources
    ]
    if words and not any(source.entries or source.searches for source in kept):
        example = next((f', as in "{entry.name}"' for source in sources for entry in source.entries), "")
        raise UserError(f"--only {' --only '.join(words)} leaves nothing. Accepted: a part of a cell's name{example}")
    return kept
