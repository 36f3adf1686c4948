"""Reads what cyclictest writes with --json, or with --histogram."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rtloop.documents import validate
from rtloop.errors import UserError
from rtloop.measures.benchmarks import CYCLICTEST, UNITS, Run, buckets, host_of, second_run
from rtloop.measures.distribution import Distribution

# The text does not say whether --nsecs was given. Few minima are this slow in µs, and none is faster in ns.
_AMBIGUOUS_MINIMUM = 500
_STOPPED = "cyclictest stopped early, at its --breaktrace"
_FOOTERS = ("Min Latencies", "Avg Latencies", "Max Latencies", "Histogram Overflows")


@dataclass
class _Thread:
    cycles: int
    min: float
    avg: float
    max: float
    histogram: dict[str, int] | None = None


@dataclass
class _Document:
    thread: dict[str, _Thread]


def from_json(document: dict[str, Any], path: Path) -> Run:
    where = f"{path} is damaged as cyclictest's JSON"
    threads = validate(_Document, document, where).thread
    if (in_ns := str(document.get("resolution_in_ns"))) not in ("0", "1"):
        raise UserError(f"{where}: resolution_in_ns is {in_ns[:40]}. Accepted: 0 or 1")
    parts: dict[str, dict[str, Distribution]] = {}
    try:
        for number, thread in sorted(threads.items(), key=lambda item: int(item[0])):
            counts = {int(value): count for value, count in (thread.histogram or {}).items()}
            if thread.cycles:
                figures, unit = (thread.min, thread.avg, thread.max), UNITS["ns" if in_ns == "1" else "us"]
                parts[f"thread {int(number)}"] = {CYCLICTEST: buckets(counts, 1, thread.cycles, figures, unit)}
    except (ValueError, OverflowError) as error:
        raise UserError(f"{where}: {error}") from None
    if not parts:
        raise UserError(f"{path} holds no cycles")
    # In older versions, a histogram that was not asked for looks like one that every value has overflowed.
    asked = re.search(r"\s(-[a-zA-Z]*[hH]|--histo)", command := str(document.get("cmdline:")))
    has_histogram = bool(asked) or any(thread.histogram for thread in threads.values())
    notes = [] if has_histogram else ["cyclictest ran without --histogram, so the file has no percentiles"]
    threshold = re.search(r"\s(?:-[mqSN]*b|--breaktrace)[ =]?([1-9][0-9]{0,18})", command)
    flaw = _STOPPED if threshold and any(thread.max > int(threshold[1]) for thread in threads.values()) else ""
    return Run(CYCLICTEST, parts, host_of(document, where), notes, flaw, has_histogram)


def is_histogram(text: str) -> bool:
    return re.search(r"^[ \t]*#[ \t]*(Histogram|Min Latencies)", text, re.MULTILINE) is not None


def from_histogram(text: str, path: Path, unit_name: str | None) -> Run:
    rows: dict[int, list[int]] = {}
    footers: dict[str, list[int]] = {}
    started = False
    for number, line in enumerate(text.split("\n"), 1):
        words = line.split()
        if footer := re.fullmatch(rf"\s*#\s*({'|'.join(_FOOTERS)}|Total):((?:\s*[0-9]{{1,20}}\b)*)\s*", line):
            if footer[1] in footers:
                raise second_run(path, number)
            footers[footer[1]] = list(map(int, footer[2].split()))
        elif words == ["#", "Histogram"]:
            started = True
        elif len(words) > 1 and all(re.fullmatch("[0-9]{1,20}", word) for word in words):
            if int(words[0]) in rows:
                raise second_run(path, number)
            rows[int(words[0])] = list(map(int, words[1:]))
        elif started and not footers and words and not words[0].startswith("#"):
            if number > text.count("\n"):
                break
            raise UserError(f'{path}, line {number}: "{line.strip()[:40]}" is not a row of whole numbers')
    if missing := [name for name in _FOOTERS if name not in footers]:
        raise UserError(f'{path} is cut short: it lacks "# {missing[0]}". Keep the lines that start with #')
    # Each of these numbers has five digits or more.
    if re.search(r"Overflows:.*(?<![0-9])[0-9]{1,4}\Z", text):
        raise UserError(f"{path} is cut short, in its last line")

    # --histofall adds a column of sums to the rows, but not to this line.
    count = len(footers["Min Latencies"])
    if any(len(row) < count for row in (*rows.values(), *footers.values())):
        raise UserError(f"{path} is damaged or cut short: a line has too few columns for {count} threads")
    notes = []
    if (fastest := min(footers["Min Latencies"], default=0)) < _AMBIGUOUS_MINIMUM:
        if unit_name == "ns":
            notes = [f"read in µs despite --cyclictest-unit ns, since no wake-up takes only {fastest} ns"]
        unit_name = "us"
    elif unit_name is None:
        raise UserError(f"{path} does not say its unit, and looks like --nsecs. Give --cyclictest-unit ns, or us")
    parts: dict[str, dict[str, Distribution]] = {}
    for index in range(count):
        histogram = {value: row[index] for value, row in rows.items()}
        binned = sum(histogram.values())
        if "Total" in footers and footers["Total"][index] != binned:
            raise UserError(f"{path} is damaged: thread {index}'s rows add up to {binned}, which is not its Total")
        if total := binned + footers["Histogram Overflows"][index]:
            least, mean, most = (footers[name][index] for name in _FOOTERS[:3])
            try:
                values = buckets(histogram, 1, total, (least, mean, most), UNITS[unit_name])
            except ValueError as error:
                raise UserError(f"{path} is damaged: {error}") from None
            parts[f"thread {index}"] = {CYCLICTEST: values}
    if not parts:
        raise UserError(f"{path} holds no cycles")
    return Run(CYCLICTEST, parts, notes=notes, flaw=_STOPPED if "# Break thread:" in text else "")
