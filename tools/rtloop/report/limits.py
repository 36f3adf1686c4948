"""Holds results against limits. What was not measured does not pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from rtloop.errors import UserError, guess
from rtloop.lab.results import CYCLICTEST
from rtloop.measures.distribution import LOOP_MEASURES, STATISTICS
from rtloop.quantities import format_rate, parse_count, parse_percent, parse_rate, parse_time
from rtloop.report.sources import Entry, Source

_ACCEPTED = "100us, P99=50us, Exec:Max=5us, Missed=0, Missed=0.1% or Rate=20kHz"


@dataclass(frozen=True)
class Limit:
    text: str
    # Empty for a loop's Response, or a cyclictest file's latency
    measure: str
    # One of STATISTICS, or Missed, or Rate
    figure: str
    value: float
    unit: str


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
        measure = _named(measure, (*LOOP_MEASURES, CYCLICTEST), text)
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
    if not outcome and limit.measure not in ("", CYCLICTEST):
        return None
    measure = limit.measure or ("Response" if outcome else CYCLICTEST)
    if not (values := entry.measures.get(measure)):
        return f"{measure} was not measured", False
    if (figure := values.statistics()[limit.figure]) is None:
        return f"beyond the histogram; at most {values.max:.10g} µs", values.max <= limit.value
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
    """Not cyclictest's file, nor one of which --only has left nothing."""
    return bool(source.searches) or any(entry.outcome for entry in source.entries)


def judge(limits: Sequence[Limit], sources: Sequence[Source]) -> list[Verdict]:
    verdicts = [
        Verdict("complete", source.name, "the whole campaign", "it did not finish", False)
        for source in sources
        if limits and not (source.complete and all(e.outcome.complete for e in source.entries if e.outcome))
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
            if _has_a_loops_figures(source) and not _judge(limit, source)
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
