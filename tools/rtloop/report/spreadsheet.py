"""Exports results as CSV."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from rtloop.lab.results import CONDITIONS
from rtloop.measures.distribution import STATISTICS
from rtloop.report.sources import Entry, Source
from rtloop.saving import marked, replacing

_HOST = ("kernel", "preemption")
_CELL = ("rate_hz", "wait", "tuned", "load", "seconds", "complete", "cycles", "missed", "governor")
_FIGURES = (
    *("source", "cell", "measure", "count", *(f"{name.lower()}_us" for name in STATISTICS)),
    *(*_CELL, *CONDITIONS, *_HOST, "notes"),
)
_BINS = ("source", "cell", "measure", "from_us", "below_us", "count")
# One to which a user has added a column cannot be made again.
own = marked(rf"\A({','.join(_FIGURES)}|{','.join(_BINS)})\r?\n".encode())


def _as_text(value: object) -> object:
    """A spreadsheet would run a cell that starts like a formula, and its locale decides where cells start."""
    if isinstance(value, str):
        return re.sub(r'(^|[,;\t\r\n])(?=[ "]*[-=+@])', r"\1'", value)
    return round(value, 6) if isinstance(value, float) else value


def _write(path: Path, heading: Sequence[str], rows: Iterable[Sequence[object]], force: bool) -> None:
    with replacing(path, force=force, own=own) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([heading, *([_as_text(value) for value in row] for row in rows)])


def _about(entry: Entry) -> list[object]:
    if not (outcome := entry.outcome):
        return [None] * (len(_CELL) + len(CONDITIONS))
    cell = outcome.cell
    return [
        *(cell.rate, cell.wait, int(cell.tuned), cell.load, outcome.seconds, int(outcome.complete)),
        *(outcome.cycles, outcome.missed, outcome.governor),
        *(outcome.conditions.get(name, {}).get("mean") for name in CONDITIONS),
    ]


def write_figures(path: Path, sources: Sequence[Source], force: bool = False) -> None:
    """A row for each measure of each cell. What was not measured is empty."""
    rows = (
        [
            *(source.name, entry.name, measure, values.count, *values.statistics().values()),
            *(*_about(entry), *map(source.host.get, _HOST), "; ".join([*source.remarks, *entry.notes])),
        ]
        for source in sources
        for entry in source.entries
        for measure, values in entry.measures.items()
    )
    _write(path, _FIGURES, rows, force)


def write_bins(path: Path, sources: Sequence[Source], force: bool = False) -> None:
    """A row for each bin that is not empty. Values beyond the histogram get a row without edges."""
    rows = (
        [source.name, entry.name, measure, *row]
        for source in sources
        for entry in source.entries
        for measure, values in entry.measures.items()
        for row in (*values.bins, *([(None, None, values.overflow)] if values.overflow else []))
    )
    _write(path, _BINS, rows, force)
