"""The report: one HTML page that needs no other file, and runs no script."""

import base64
from collections.abc import Sequence

import jinja2

from rtloop.lab.results import CONDITIONS
from rtloop.measures.distribution import HEADINGS
from rtloop.measures.figures import draw
from rtloop.quantities import format_figure, format_rate
from rtloop.report.comparisons import comparisons
from rtloop.report.limits import Limit, Verdict, conclusion
from rtloop.report.sources import Source
from rtloop.report.text import cyclictest_beside, highest_rate


def _span(span: dict[str, float] | None) -> str:
    if not span:
        return "-"
    low, mean, high = (f"{span[key]:.{0 if span['max'] >= 10 else 1}f}" for key in ("min", "mean", "max"))
    return mean if low == high else f"{mean} ({low} to {high})"


def render(sources: Sequence[Source], limits: Sequence[Limit], verdicts: Sequence[Verdict], title: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rtloop.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": format_figure,
        "rate": format_rate,
        "thousands": "{:,}".format,
        "conditions": lambda outcome: [_span(outcome.conditions.get(name)) for name in CONDITIONS],
        "cyclictest_beside": cyclictest_beside,
        "highest_rate": highest_rate,
    }
    pairs = [(source, entry) for source in sources for entry in source.entries]
    # The same cell of different campaigns on neighbouring rows
    order = {name: index for index, name in enumerate(dict.fromkeys(entry.name for _, entry in pairs))}
    pictures = comparisons(sources, limits)
    return environment.get_template("page.html").render(
        title=title,
        sources=sources,
        pairs=sorted(pairs, key=lambda pair: order[pair[1].name]),
        verdicts=verdicts,
        conclusion=conclusion(verdicts),
        images={
            name: base64.b64encode(draw(picture.series, "svg", limits=sorted(picture.limits))).decode()
            for name, picture in pictures.items()
        },
        marks_limits=any(picture.limits for picture in pictures.values()),
        host_keys=dict.fromkeys(key for source in sources for key, value in source.host.items() if value),
        HEADINGS=HEADINGS,
        CONDITIONS=CONDITIONS,
    )
