"""The report: one HTML page that needs no other file, and runs no script."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path

from rtloop.lab.results import Outcome
from rtloop.measures.distribution import HEADINGS, Distribution
from rtloop.measures.figures import draw
from rtloop.quantities import format_figure, format_rate
from rtloop.report.comparisons import comparisons
from rtloop.report.limits import Verdict, conclusion
from rtloop.report.markup import Markup, element, table
from rtloop.report.sources import Entry, Source
from rtloop.report.text import cyclictest_beside, highest_rate

_CONDITIONS = {
    "frequency_mhz": "Clock, MHz",
    "temperature_c": "Temperature, °C",
    "loop_load_percent": "Loop thread, % of a CPU",
    "ioc_load_percent": "IOC, % of a CPU",
    "cpu_load_percent": "Loop's CPU, % busy",
    "host_load_percent": "Host, % busy",
}
_HOST_HEADINGS = {"name": "Host", "cpus": "CPUs", "cyclictest": "cyclictest ran"}


def _figures(values: Distribution | None) -> list[str]:
    return list(map(format_figure, values.statistics().values())) if values else ["-"] * len(HEADINGS)


def _span(outcome: Outcome, name: str) -> str:
    if not (span := outcome.conditions.get(name)):
        return "-"
    low, mean, high = (
        f"{span[key]:.0f}" if span["max"] >= 10 else f"{span[key]:.1f}" for key in ("min", "mean", "max")
    )
    return mean if low == high else f"{mean} ({low} to {high})"


class _Page:
    def __init__(self, sources: Sequence[Source], limits: Sequence[float], verdicts: Sequence[Verdict]) -> None:
        self.sources, self.limits, self.verdicts = sources, limits, verdicts
        pairs = [(source, entry) for source in sources for entry in source.entries]
        # The same cell of different campaigns on neighbouring rows
        order = list(dict.fromkeys(entry.name for _, entry in pairs))
        self.pairs = sorted(pairs, key=lambda pair: order.index(pair[1].name))
        self.heading = ["Cell", "Source"][: 2 if len(sources) > 1 else 1]

    def names(self, source: Source, entry: Entry) -> list[str]:
        return [entry.name, source.name][: len(self.heading)]

    def acceptance(self) -> Iterator[Markup]:
        if self.verdicts:
            rows = (
                [
                    element("span", "passed") if v.passed else element("strong", "FAILED"),
                    v.limit,
                    v.source,
                    v.entry,
                    v.found,
                ]
                for v in sorted(self.verdicts, key=lambda verdict: verdict.passed)
            )
            yield table(["", "Limit", "Source", "Cell", "Found"], rows, 4)

    def summary(self) -> Iterator[Markup]:
        if not self.pairs:
            return
        yield element("p", "In µs. Response runs from the tick to the last output written. A dash was not measured.")
        rows = [
            [
                *self.names(source, entry),
                entry.main_measure,
                *_figures(entry.measures.get(entry.main_measure)),
                *(
                    [f"{o.cycles:,}", f"{o.missed:,}"]
                    if (o := entry.outcome)
                    else [f"{entry.measures[entry.main_measure].count:,}", "-"]
                ),
                *cyclictest_beside(entry),
            ]
            for source, entry in self.pairs
        ]
        headings = [*self.heading, "Measure", *HEADINGS, "Cycles", "Missed", "cyclictest\nmean", "cyclictest\nmax"]
        yield table(headings, rows, len(self.heading) + 1)
        notes = [f"{source.name} did not finish." for source in self.sources if not source.complete]
        notes += [f"{', '.join(self.names(s, entry))}: {note}." for s, entry in self.pairs for note in entry.notes]
        if notes:
            yield element("ul", *(element("li", element("strong", note)) for note in notes))
        rows = [
            [*self.names(source, entry), name, *_figures(values), f"{values.count:,}"]
            for source, entry in self.pairs
            for name, values in entry.measures.items()
        ]
        if len(rows) > len(self.pairs):
            every = table([*self.heading, "Measure", *HEADINGS, "Count"], rows, len(self.heading) + 1)
            yield element("details", element("summary", "Every measure"), every)

    def highest_rates(self) -> Iterator[Markup]:
        searches = [(source, outcome) for source in self.sources for outcome in source.searches]
        if not searches:
            return
        yield table(
            ["Source", "Search", "Highest rate"], ([s.name, str(o.search), highest_rate(o)] for s, o in searches), 2
        )
        rows = (
            [
                *(source.name, str(outcome.search), "; ".join(trial.notes), format_rate(trial.cell.rate)),
                *(f"{trial.missed_percent:.3g}%", "yes" if outcome.sustained(trial) else "no"),
            ]
            for source, outcome in searches
            for trial in sorted(outcome.trials, key=lambda trial: trial.cell.rate)
        )
        trials = table(["Source", "Search", "Notes", "Rate", "Missed", "Sustained"], rows, 3)
        yield element("details", element("summary", "Every trial"), trials)

    def distributions(self) -> Iterator[Markup]:
        for index, (title, series) in enumerate(comparisons(self.sources).items()):
            if index == 0:
                legend = "On the left, the histogram. On the right, the tail: a dot marks the maximum"
                yield element("p", legend + (", and a red dotted line a limit." if self.limits else "."))
            image = "data:image/svg+xml;base64," + base64.b64encode(draw(series, "svg", limits=self.limits)).decode()
            yield element("figure", element("h3", title), element("img", src=image, alt=f"Histogram and tail: {title}"))

    def conditions(self) -> Iterator[Markup]:
        rows = [
            [
                *self.names(source, entry),
                o.started.replace("T", " "),
                o.governor or "-",
                *(_span(o, name) for name in _CONDITIONS),
            ]
            for source, entry in self.pairs
            if (o := entry.outcome)
        ]
        if rows:
            yield element("p", "The mean, and the range of the readings. A dash is one that the host does not offer.")
            yield table([*self.heading, "Started", "Governor", *_CONDITIONS.values()], rows, len(self.heading) + 2)

    def hosts(self) -> Iterator[Markup]:
        keys = dict.fromkeys(key for source in self.sources for key, value in source.host.items() if value)
        rows = [
            [
                _HOST_HEADINGS.get(key, key.replace("_", " ").capitalize()),
                *(s.host.get(key) or "-" for s in self.sources),
            ]
            for key in keys
        ]
        rows.append(["File", *(source.path.name for source in self.sources)])
        yield table(["", *(source.name for source in self.sources)], rows, len(self.sources) + 1)
        for source in self.sources:
            if source.audit:
                findings = table(
                    ["", "Check", "Found", "Fix"],
                    ([f[k] for k in ("status", "check", "found", "fix")] for f in source.audit),
                    4,
                )
                yield element("details", element("summary", f"What the audit found for {source.name}"), findings)


def render(sources: Sequence[Source], limits: Sequence[float], verdicts: Sequence[Verdict], title: str) -> str:
    """The limits are the times to mark in the pictures."""
    page = _Page(sources, limits, verdicts)
    parts = {
        "Acceptance": page.acceptance,
        "Summary": page.summary,
        "Highest rate": page.highest_rates,
        "Distributions": page.distributions,
        "Conditions": page.conditions,
        "Hosts": page.hosts,
    }
    links, sections = [], []
    for name, part in parts.items():
        if content := list(part()):
            anchor = name.lower().replace(" ", "-")
            links.append(element("a", name, href=f"#{anchor}"))
            sections.append(element("section", element("h2", name), *content, id=anchor))
    if verdicts:
        passed = all(verdict.passed for verdict in verdicts)
        sections.insert(0, element("p", conclusion(verdicts), class_="passed" if passed else "failed"))
    head = element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("meta", name="generator", content="rtloop report"),
        element("title", title),
        element("style", Markup(Path(__file__).with_suffix(".css").read_text())),
    )
    body = element("body", element("h1", title), element("nav", *links), *sections)
    return "<!DOCTYPE html>\n" + element("html", head, body, lang="en")
