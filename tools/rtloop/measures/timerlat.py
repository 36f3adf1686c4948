"""Reads what `rtla timerlat hist` prints."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

from rtloop.errors import UserError
from rtloop.measures.benchmarks import TIMERLAT, TIMERLAT_MEASURES, UNITS, Buckets, Run, buckets, second_run, width_note
from rtloop.measures.distribution import Distribution

_NAMES = dict(zip(("IRQ", "Thr", "Usr"), TIMERLAT_MEASURES, strict=True))
_MEANING = "IRQ is the time to the timer's handler, Thread to the woken thread, and User to its return from user space"
_LABELS = ("over", "count", "min", "avg", "max")
_TITLE = "# RTLA timerlat histogram"
_HEADING = re.compile(r"(Index)?(?:\s*(?:IRQ|Thr|Usr)-[0-9]{1,5})+")
_ROW = re.compile(rf"(?:({'|'.join(_LABELS)}):)?\s*((?:(?:[0-9]{{1,20}}|-)(?:\s+|$))+)")


@dataclass
class _Table:
    unit: str = ""
    # The measure and the CPU of each column
    heading: list[tuple[str, str]] = field(default_factory=list)
    # Each starts with its bucket's lower edge.
    rows: list[list[int]] = field(default_factory=list)
    labelled: dict[str, list[int]] = field(default_factory=dict)
    flaw: str = ""


def is_histogram(text: str) -> bool:
    return re.search(rf"^[ \t]*+(?:{_TITLE}|(?:Index)?[ \t]*(?:IRQ|Thr)-[0-9])", text, re.MULTILINE) is not None


def _scan(text: str, path: Path) -> _Table:
    table, previous, lines = _Table(), "", text.split("\n")
    for number, line in enumerate(map(str.strip, lines), 1):
        heading = _HEADING.fullmatch(line)
        if table.heading and (heading or line == _TITLE):
            raise second_run(path, number)
        if unit := re.match(r"#.*(?:micro|nano)seconds.*\((us|ns)\)", line):
            table.unit = unit[1]
        elif heading and not heading[1]:
            raise UserError(f"{path} has no index, so it does not say its buckets: run rtla without --no-index")
        elif heading:
            table.heading = [(_NAMES[name], f"CPU {int(cpu)}") for name, cpu in re.findall(r"(\w{3})-(\d+)", line)]
        elif "hit stop tracing" in line:
            table.flaw = table.flaw or "rtla stopped early, at a threshold"
        elif "results might not be accurate" in line:
            table.flaw = "rtla lost samples: " + line.partition(",")[0]
        # What follows the maxima is their sum over the CPUs, which is made anew here.
        elif not table.heading or table.flaw or "max" in table.labelled or not line or line[0] == "#":
            continue
        elif row := _ROW.fullmatch(line):
            if row[1] in table.labelled or (table.labelled and not row[1]):
                raise second_run(path, number)
            # The columns have a fixed width, so this shows a number that has lost its last digits.
            if number == len(lines) and text[-1].isdigit() and len(line) < len(previous):
                raise UserError(f"{path} is cut short, in line {number}")
            values, previous = [0 if word == "-" else int(word) for word in row[2].split()], line
            if row[1]:
                table.labelled[row[1]] = values
            else:
                table.rows.append(values)
        elif not table.labelled and number < len(lines):
            raise UserError(f'{path}, line {number}: "{line[:40]}" is not a row of whole numbers')
    return table


def _width(table: _Table) -> int:
    """Where rows are left out, this may be a multiple of the bucket size, which keeps each percentile a bound."""
    if width := math.gcd(*(row[0] for row in table.rows)):
        return width
    if "max" not in table.labelled:
        raise ValueError("it does not say its bucket size. Run rtla without --no-summary")
    return max(table.labelled["max"]) + 1 if table.rows else 1


def _distribution(table: _Table, column: int, width: int, unit: float) -> Buckets | None:
    counts = {row[0]: row[column + 1] for row in table.rows if row[column + 1]}
    over = table.labelled["over"][column]
    total = sum(counts.values()) + over
    if "count" in table.labelled and total != table.labelled["count"][column]:
        raise ValueError(f"the rows of column {column + 1} add up to {total}, which is not its count")
    if not total:
        return None
    if "count" in table.labelled:
        least, mean, most = (table.labelled[label][column] for label in ("min", "avg", "max"))
        reach = math.inf if over else width
        if counts and not (0 <= least - min(counts) < width and 0 <= most - max(counts) < reach):
            raise ValueError(f"the minimum or the maximum of column {column + 1} lies outside its buckets")
        return buckets(counts, width, total, (least, mean, most), unit)
    if not counts:
        raise ValueError(f"column {column + 1} lies wholly beyond the histogram. Run rtla without --no-summary")
    figures = min(counts), sum(low * n for low, n in counts.items()) / (total - over), max(counts) + width - 1
    unknown = ("Min", "Mean", "Max") if width > 1 else ("Mean", "Max") if any(table.labelled["over"]) else ()
    return buckets(counts, width, total, figures, unit, unknown=unknown)


def from_histogram(text: str, path: Path) -> Run:
    table = _scan(text, path)
    if not table.heading:
        raise UserError(f"{path} holds no samples" if "over:" in text else f"{path} is cut short, in its header")
    if not table.unit:
        raise UserError(f'{path} does not say its unit: it lacks "# Time unit is". Keep the lines that start with #')
    if list(table.labelled) != ["over"] and (missing := [name for name in _LABELS if name not in table.labelled]):
        raise UserError(f'{path} is cut short: it lacks the line "{missing[0]}:"')
    if {len(row) - 1 for row in table.rows}.union(map(len, table.labelled.values())) != {len(table.heading)}:
        raise UserError(f"{path} is damaged or cut short: not every row has {len(table.heading)} columns")
    if len({row[0] for row in table.rows}) < len(table.rows):
        raise UserError(f"{path} is damaged: two rows have the same index")
    parts: dict[str, dict[str, Distribution]] = {}
    try:
        width, unit = _width(table), UNITS[table.unit]
        for column, (measure, cpu) in enumerate(table.heading):
            if values := _distribution(table, column, width, unit):
                parts.setdefault(cpu, {})[measure] = values
    except ValueError as error:
        raise UserError(f"cannot read {path} as timerlat's histogram: {error}") from None
    if not parts:
        raise UserError(f"{path} holds no samples")
    notes = [_MEANING, *width_note(width, unit)]
    if "count" not in table.labelled:
        notes.append("it has no summary, so it gives only the figures that follow from its buckets")
    return Run(TIMERLAT, parts, notes=notes, flaw=table.flaw)
