"""Holds results against limits. What was not measured does not pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rtloop.errors import UserError, guess
from rtloop.measures.benchmarks import CYCLICTEST, MEASURES, OSLAT, TIMERLAT, TIMERLAT_MEASURES
from rtloop.measures.distribution import LOOP_MEASURES, QUANTILES, STATISTICS
from rtloop.quantities import format_rate, parse_count, parse_percent, parse_rate, parse_time
from rtloop.report.sources import UNFINISHED, Entry, Source

_ACCEPTED = "100us, P99=50us, Exec:Max=5us, Missed=0, Missed=0.1% or Rate=20kHz"
# What each program's files can hold. A campaign's are under the empty name.
_MEASURES_OF: dict[str, tuple[str, ...]] = {
    "": (*LOOP_MEASURES, CYCLICTEST),
    CYCLICTEST: (CYCLICTEST,),
    TIMERLAT: TIMERLAT_MEASURES,
    OSLAT: (OSLAT,),
}


@dataclass(frozen=True)
class Limit:
    text: str
    # Empty for a loop's Response, or the longest measure of another program
    measure: str
    # One of STATISTICS, or Missed, or Rate
    figure: str
    value: float
    unit: str

    def measure_of(self, entry: Entry) -> str | None:
        """None if the limit is not about a time of this kind of entry."""
        if self.figure not in STATISTICS:
            return None
        if self.measure:
            return self.measure if self.measure in _MEASURES_OF[entry.program] else None
        if entry.outcome:
            return "Response"
        # An interrupt in time does not show a wake-up in time.
        return "Thread" if entry.main_measure == "IRQ" else entry.main_measure


@dataclass(frozen=True)
class Verdict:
    limit: str
    source: str
    entry: str
    found: str
    passed: bool


def _named(word: str, names: Sequence[str], text: str) -> str:
    for name in names:
        if word.strip().lower().replace(".", "") == name.lower():
            return name
    near = guess(word, names)
    raise UserError(f'"{word}" in "{text}" is not one of {", ".join(names)}.{near} Accepted: such as {_ACCEPTED}')


def parse_limit(text: str) -> Limit:
    name, _, value = text.rpartition("=")
    measure, _, figure = name.rstrip("< ").rpartition(":")
    if measure:
        measure = _named(measure, (*LOOP_MEASURES, *MEASURES), text)
    figure = _named(figure or "Max", STATISTICS if measure else (*STATISTICS, "Missed", "Rate"), text)
    if figure == "Rate":
        return Limit(text, "", figure, parse_rate(value), "Hz")
    if figure == "Missed" and "%" in value:
        return Limit(text, "", figure, parse_percent(value), "%")
    if figure == "Missed":
        return Limit(text, "", figure, parse_count(value, 0, 10**15), "ticks")
    return Limit(text, measure, figure, round(parse_time(value) * 1e6, 6), "µs")


def _judge_entry(limit: Limit, entry: Entry) -> tuple[str, bool] | None:
    """None if the limit is not about this kind of entry."""
    outcome = entry.outcome
    if limit.figure == "Missed":
        if not outcome:
            return None
        missed = outcome.missed_percent if limit.unit == "%" else outcome.missed
        return (
            f"{missed:.6g}%" if limit.unit == "%" else f"{missed} ticks",
            outcome.cycles > 0 and missed <= limit.value,
        )
    if not (measure := limit.measure_of(entry)):
        return None
    if not (values := entry.measures.get(measure)):
        return f"{measure} was not measured", False
    if (figure := values.statistics()[limit.figure]) is None:
        is_beyond = entry.has_histogram and limit.figure in QUANTILES
        bound = f"; at most {values.ceiling:.10g} µs" if values.ceiling < math.inf else ""
        return ("beyond the histogram" if is_beyond else "not in the file") + bound, values.ceiling <= limit.value
    return f"{round(figure, 3):.10g} µs", figure <= limit.value


def _judge(limit: Limit, source: Source) -> list[Verdict]:
    if limit.figure == "Rate":
        return [
            Verdict(
                limit.text,
                source.name,
                str(s.search),
                format_rate(s.highest) if s.highest else "none",
                (s.highest or 0) >= limit.value,
            )
            for s in source.searches
        ]
    judged = [(entry, _judge_entry(limit, entry)) for entry in source.entries]
    return [Verdict(limit.text, source.name, entry.name, *result) for entry, result in judged if result]


def _has_a_loops_figures(source: Source) -> bool:
    """Not another program's file, nor one of which --only has left nothing."""
    return bool(source.searches) or any(entry.outcome for entry in source.entries)


def _interruption(source: Source) -> str:
    return "" if all(entry.outcome.complete for entry in source.entries if entry.outcome) else UNFINISHED


def judge(limits: Sequence[Limit], sources: Sequence[Source]) -> list[Verdict]:
    verdicts = [
        Verdict("complete", source.name, f"the whole {'run' if source.program else 'campaign'}", flaw, False)
        for source in sources
        if limits and (flaw := source.flaw or _interruption(source))
    ]
    unfinished = bool(verdicts)
    for limit in limits:
        found = [verdict for source in sources for verdict in _judge(limit, source)]
        if not found and not unfinished:
            raise UserError(f"--limit {limit.text} applies to nothing in these files")
        verdicts += found
        lack = "it has no search" if limit.figure == "Rate" else "it has no cell"
        verdicts += [
            Verdict(limit.text, source.name, "the whole campaign", lack, False)
            for source in sources
            if _has_a_loops_figures(source) and limit.measure in ("", *_MEASURES_OF[""]) and not _judge(limit, source)
        ]
    return verdicts + [
        Verdict("no fault", source.name, entry.name, entry.outcome.fault, False)
        for source in sources
        for entry in source.entries
        if limits and entry.outcome and entry.outcome.fault
    ]


def conclusion(verdicts: Sequence[Verdict]) -> str:
    failed = sum(not verdict.passed for verdict in verdicts)
    return (
        f"FAILED: {failed} of {len(verdicts)} checks."
        if failed
        else f"PASSED: {len(verdicts)} of {len(verdicts)} checks."
    )
