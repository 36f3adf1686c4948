"""The summary that campaign and report print."""

from collections.abc import Iterator, Sequence

from rtloop.lab.results import SearchOutcome
from rtloop.measures.benchmarks import CYCLICTEST, OSLAT, TIMERLAT
from rtloop.quantities import format_figure, format_rate
from rtloop.report.sources import Entry, Source
from rtloop.terminal import printable, table

_SHOWN = {"Min": "Min", "Mean": "Mean", "P50": "50%", "P99": "99%", "Max": "Max"}


def highest_rate(outcome: SearchOutcome) -> str:
    if outcome.highest is None:
        return f"below {format_rate(outcome.search.lowest)}" if outcome.complete else "not yet known"
    open_ended = outcome.highest == outcome.search.highest or not outcome.complete
    return format_rate(outcome.highest) + (" or more" if open_ended else "")


def cyclictest_beside(entry: Entry) -> list[str]:
    """Its mean and maximum."""
    values = entry.measures.get(CYCLICTEST) if entry.outcome else None
    return [format_figure(values.mean), format_figure(values.max)] if values else ["-", "-"]


def _figures(entry: Entry, measure: str) -> list[str]:
    figures = entry.measures[measure].statistics() if measure in entry.measures else {}
    return [format_figure(figures.get(name)) for name in _SHOWN]


def _rows(source: Source) -> Iterator[list[str]]:
    if source.program:
        yield ["Gap, µs" if source.program == OSLAT else "Latency, µs", *_SHOWN.values()]
    else:
        measure = source.entries[0].wanted_measure
        yield [f"{measure}, µs", *_SHOWN.values(), "Missed", "CPU %", "cyclictest mean / max"]
    for entry in source.entries:
        if outcome := entry.outcome:
            name = entry.name + ("" if entry.main_measure == entry.wanted_measure else " (Exec)")
            load = format_figure(outcome.conditions.get("loop_load_percent", {}).get("mean"))
            beside = " / ".join(cyclictest_beside(entry))
            yield [name, *_figures(entry, entry.main_measure), str(outcome.missed), load, beside]
        else:
            for measure in entry.measures:
                yield [entry.name + (f", {measure}" if source.program == TIMERLAT else ""), *_figures(entry, measure)]


def lines(sources: Sequence[Source]) -> list[str]:
    text = []
    for source in sources:
        remarks = "; ".join(filter(None, (source.program, source.flaw)))
        text += ["", f"{source.name} ({remarks})" if remarks else source.name]
        text += table(list(_rows(source))) if source.entries else []
        text += [f"Note: {note}." for note in source.notes]
        text += [f"Note: {entry.name}: {note}." for entry in source.entries for note in entry.notes]
        text += [f"Highest rate ({outcome.search}): {highest_rate(outcome)}" for outcome in source.searches]
    return list(map(printable, text[1:]))
