"""Reads what cyclictest writes with --json, or with --histogram."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rtloop.errors import UserError
from rtloop.measures.distribution import Distribution

UNITS = {"us": 1.0, "ns": 0.001}
# The text does not say whether --nsecs was given. No wake-up is this slow in µs, and few are faster in ns.
_AMBIGUOUS_MINIMUM = 500
_FOOTERS = ("Min Latencies", "Avg Latencies", "Max Latencies", "Histogram Overflows")


@dataclass(frozen=True)
class Run:
    threads: list[Distribution]
    host: dict[str, str]


def _thread(histogram: dict[int, int], count: int, figures: list[float], unit: float) -> Distribution:
    bins = [(round(value * unit, 3), round((value + 1) * unit, 3), n) for value, n in sorted(histogram.items()) if n]
    low, mean, high = (round(figure * unit, 5) for figure in figures)
    distribution = Distribution(count, low, mean, high, unit, bins)
    if flaw := distribution.flaw():
        raise ValueError(flaw)
    return distribution


def is_json(document: Any) -> bool:
    return isinstance(document, dict) and "file_version" in document and "thread" in document


def from_json(document: dict[str, Any], path: Path) -> Run:
    try:
        unit = UNITS["ns" if int(document.get("resolution_in_ns", 0)) else "us"]
        threads = [
            _thread(
                {int(value): int(count) for value, count in thread.get("histogram", {}).items()},
                int(thread["cycles"]),
                [float(thread[name]) for name in ("min", "avg", "max")],
                unit,
            )
            for _, thread in sorted(document["thread"].items(), key=lambda item: int(item[0]))
            if int(thread["cycles"])
        ]
        system = document.get("sysinfo", {})
        host = {"name": str(system.get("nodename", "")), "kernel": str(system.get("release", ""))}
        if int(system.get("realtime", 0)):
            host["preemption"] = "rt"
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise UserError(f"{path} is damaged as cyclictest's JSON: {cause}") from None
    if not threads:
        raise UserError(f"{path} holds no cycles")
    return Run(threads, host)


def is_histogram(text: str) -> bool:
    return re.search(r"^\s*#\s*(Histogram|Min Latencies)", text, re.MULTILINE) is not None


def from_histogram(text: str, path: Path, unit_name: str | None) -> Run:
    rows: dict[int, list[int]] = {}
    footers: dict[str, list[int]] = {}
    started = False
    for number, line in enumerate(text.split("\n"), 1):
        words = line.split()
        if footer := re.fullmatch(rf"\s*#\s*({'|'.join(_FOOTERS)}|Total):((?:\s*[0-9]{{1,20}}\b)*)\s*", line):
            if footer[1] in footers:
                raise UserError(f"{path}, line {number}: a second run starts. Keep one run in each file")
            footers[footer[1]] = list(map(int, footer[2].split()))
        elif words == ["#", "Histogram"]:
            started = True
        elif len(words) > 1 and all(re.fullmatch("[0-9]{1,20}", word) for word in words):
            if int(words[0]) in rows:
                raise UserError(f"{path}, line {number}: a second run starts. Keep one run in each file")
            rows[int(words[0])] = list(map(int, words[1:]))
        elif started and not footers and words and not words[0].startswith("#"):
            raise UserError(f'{path}, line {number}: "{line.strip()[:40]}" is not a row of whole numbers')
    if missing := [name for name in _FOOTERS if name not in footers]:
        raise UserError(f'{path} is cut short: it lacks "# {missing[0]}". Keep the lines that start with #')

    # --histofall adds a column of sums to the rows, but not to this line.
    count = len(footers["Min Latencies"])
    if any(len(row) < count for row in (*rows.values(), *footers.values())):
        raise UserError(f"{path} is damaged: a line has too few columns for {count} threads")
    if unit_name is None and min(footers["Min Latencies"], default=0) >= _AMBIGUOUS_MINIMUM:
        raise UserError(f"{path} does not say its unit, and looks like --nsecs. Give --cyclictest-unit ns, or us")
    threads = []
    for index in range(count):
        histogram = {value: row[index] for value, row in rows.items()}
        binned = sum(histogram.values())
        if "Total" in footers and footers["Total"][index] != binned:
            raise UserError(f"{path} is damaged: thread {index}'s rows add up to {binned}, which is not its Total")
        if total := binned + footers["Histogram Overflows"][index]:
            figures = [float(footers[name][index]) for name in _FOOTERS[:3]]
            try:
                threads.append(_thread(histogram, total, figures, UNITS[unit_name or "us"]))
            except ValueError as error:
                raise UserError(f"{path} is damaged: {error}") from None
    if not threads:
        raise UserError(f"{path} holds no cycles")
    return Run(threads, {})
