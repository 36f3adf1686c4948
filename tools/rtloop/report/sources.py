"""The files that a report is made from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from rtloop.errors import UserError
from rtloop.lab import results
from rtloop.lab.results import CYCLICTEST, Outcome, Results, SearchOutcome
from rtloop.measures import cyclictest
from rtloop.measures.distribution import Distribution, merge
from rtloop.textfiles import parse_json, read_text


@dataclass(frozen=True)
class Entry:
    """A campaign's cell, or the threads of a cyclictest file."""

    name: str
    measures: dict[str, Distribution]
    outcome: Outcome | None = None
    wanted_measure: str = "Response"

    @property
    def main_measure(self) -> str:
        """Where a device gives no time for its tick, a loop has only Exec."""
        if not self.outcome:
            return CYCLICTEST
        return "Exec" if self.wanted_measure not in self.measures and "Exec" in self.measures else self.wanted_measure

    @property
    def notes(self) -> list[str]:
        notes = []
        if outcome := self.outcome:
            notes = ([] if outcome.complete else [f"interrupted after {outcome.seconds:.0f} s"]) + outcome.notes
        for name, values in self.measures.items():
            if values.overflow:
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
    complete: bool = True

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "host": self.host,
            "complete": self.complete,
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
    return Source(campaign.name, path, host, entries, campaign.searches, campaign.audit, campaign.complete)


def _from_cyclictest(run: cyclictest.Run, path: Path) -> Source:
    entries = [Entry(f"thread {number}", {CYCLICTEST: thread}) for number, thread in enumerate(run.threads)]
    if len(entries) > 1:
        entries.insert(0, Entry("all threads", {CYCLICTEST: merge(run.threads)}))
    return Source(path.stem, path, run.host, entries)


def _read(path: Path, cyclictest_unit: str | None) -> Source:
    text = read_text(path)
    if text.lstrip().startswith("{"):
        document = parse_json(text, path)
        if cyclictest.is_json(document):
            return _from_cyclictest(cyclictest.from_json(document, path), path)
        return from_results(results.from_json(document, path), path)
    if cyclictest.is_histogram(text):
        return _from_cyclictest(cyclictest.from_histogram(text, path, cyclictest_unit), path)
    raise UserError(
        f"{path} is not known. Accepted: a campaign's results, or cyclictest's --json or --histogram with its # lines"
    )


def read_sources(paths: Sequence[Path], cyclictest_unit: str | None) -> list[Source]:
    """Sources of the same name are told apart by their files."""
    sources = [_read(path, cyclictest_unit) for path in dict.fromkeys(paths)]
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
