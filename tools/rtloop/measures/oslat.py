"""Reads what oslat prints, and its --json."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rtloop.documents import validate
from rtloop.errors import UserError
from rtloop.measures.benchmarks import OSLAT, UNITS, Run, buckets, host_of, second_run, width_note
from rtloop.measures.distribution import Distribution

_MEANING = "oslat measures the gaps in a thread that never sleeps, as with wait=spin. They are not wake-up latencies"
_NUMBER = r"[0-9]{1,20}(?:\.[0-9]{3})?"
_LINE = re.compile(rf"(Core|Minimum|Average|Maximum|Duration|{_NUMBER} \(us\)):((?:\s+{_NUMBER})+)(?:\s+\([a-z ]+\))?")


@dataclass
class _Thread:
    cpu: int
    # The extremes are in ns if the histogram's labels have decimals. Those and the mean are always in µs.
    min: int
    max: int
    avg: float
    # By upper edge. The last bucket also takes all that is longer.
    histogram: dict[str, int]


@dataclass
class _Document:
    thread: dict[str, _Thread]


def _steps(text: str) -> int:
    """oslat counts whole µs, or whole ns, which it prints as µs with three decimals."""
    if not re.fullmatch(_NUMBER, text):
        raise ValueError(f'"{text[:40]}" is not a time')
    return int(text.replace(".", ""))


def _run(threads: list[_Thread], host: dict[str, str]) -> Run:
    labels = {label for thread in threads for label in thread.histogram}
    if not threads or not all(any(thread.histogram.values()) for thread in threads):
        raise ValueError("a CPU has no samples")
    unit, edges = UNITS["ns" if any("." in label for label in labels) else "us"], sorted(map(_steps, labels))
    # No bucket is wider than this. Empty ones may be left out, and --bias shifts them all.
    width = min(math.gcd(*(edge - edges[0] for edge in edges)) or edges[0], edges[0])
    parts: dict[str, dict[str, Distribution]] = {}
    for thread in threads:
        counts = {_steps(label) - width: n for label, n in thread.histogram.items() if n}
        total = sum(counts.values())
        if thread.max > max(counts) + width:
            del counts[max(counts)]
        if counts and thread.min > min(counts) + width:
            raise ValueError(f"the minimum of CPU {thread.cpu} lies outside its buckets")
        # Versions differ in whether a value can equal its bucket's label, but in none is it above.
        values = buckets(counts, width, total, (thread.min, thread.avg / unit, thread.max), unit, rounded_up=True)
        parts[f"CPU {thread.cpu}"] = {OSLAT: values}
    if len(parts) < len(threads):
        raise ValueError("a CPU is listed twice")
    return Run(OSLAT, parts, host, [_MEANING, *width_note(width, unit)])


def from_json(document: dict[str, Any], path: Path) -> Run:
    where = f"{path} is damaged as oslat's JSON"
    threads = sorted(validate(_Document, document, where).thread.values(), key=lambda thread: thread.cpu)
    try:
        return _run(threads, host_of(document, where))
    except ValueError as error:
        raise UserError(f"{where}: {error}") from None


def is_text(text: str) -> bool:
    return re.search(r"^[ \t]*(oslat V [0-9]|(Counter|CPU) Freq:)", text, re.MULTILINE) is not None


def from_text(text: str, path: Path) -> Run:
    rows: dict[str, list[str]] = {}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if row := _LINE.fullmatch(line):
            if row[1] in rows:
                raise second_run(path, number)
            rows[row[1]] = row[2].split()
        elif "Core" in rows and "Minimum" not in rows and line[:1].isdigit() and number <= text.count("\n"):
            raise UserError(f'{path}, line {number}: "{line[:40]}" is not a bucket with its counts')
    # Duration comes last, so the maxima above it are whole.
    if missing := [name for name in ("Core", "Minimum", "Average", "Maximum", "Duration") if name not in rows]:
        cause = "is cut short" if rows else "is cut short, or oslat was killed or reached its --trace-threshold"
        raise UserError(f'{path} {cause}: it lacks the line "{missing[0]}:"')
    del rows["Duration"]
    histogram = {name.split()[0]: counts for name, counts in rows.items() if name[0].isdigit()}
    try:
        if any(len(row) != len(rows["Core"]) for row in rows.values()):
            raise ValueError(f"not every row has {len(rows['Core'])} columns")
        if len({"." in word for word in (*histogram, *rows["Minimum"], *rows["Maximum"])}) > 1:
            raise ValueError("the buckets and the extremes differ in their decimals")
        figures = zip(rows["Core"], rows["Minimum"], rows["Maximum"], rows["Average"], strict=True)
        columns = ({top: int(row[index]) for top, row in histogram.items()} for index in range(len(rows["Core"])))
        threads = [
            _Thread(int(cpu), _steps(least), _steps(most), float(mean), counts)
            for (cpu, least, most, mean), counts in zip(figures, columns, strict=True)
        ]
        return _run(threads, {})
    except ValueError as error:
        raise UserError(f"{path} is damaged as oslat's output: {error}") from None
