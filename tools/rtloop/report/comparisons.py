"""Chooses which distributions share a picture."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rtloop.measures.benchmarks import CYCLICTEST
from rtloop.measures.figures import Series
from rtloop.report.limits import Limit
from rtloop.report.sources import Entry, Source


@dataclass
class Picture:
    series: list[Series] = field(default_factory=list)
    # The times to mark, in µs
    limits: set[float] = field(default_factory=set)


def comparisons(sources: Sequence[Source], limits: Sequence[Limit]) -> dict[str, Picture]:
    """One campaign's set-ups are compared under each load. Several campaigns are compared cell by cell.

    Other programs' files are compared only with those of the same program, since each measures something else.
    """
    campaigns = [source for source in sources if not source.program and source.entries]
    files = [source for source in sources if source.program and source.entries]
    pictures: dict[str, Picture] = {}
    colours: dict[str, int] = {}

    def add(title: str, label: str, entry: Entry, only: str = "") -> None:
        colour = colours.setdefault(label, len(colours))
        for measure in [only] if only else dict.fromkeys((entry.main_measure, CYCLICTEST)):
            if values := entry.measures.get(measure):
                is_reference = measure == CYCLICTEST and entry.outcome is not None
                name = label if measure in (entry.program, label) else f"{label}: {measure}"
                picture = pictures.setdefault(title, Picture())
                picture.series.append(Series(name, values, colour, is_reference))
                picture.limits.update(limit.value for limit in limits if limit.measure_of(entry) == measure)

    for source in campaigns:
        for entry in source.entries:
            assert entry.outcome
            if len(campaigns) == 1:
                add(entry.outcome.cell.situation, entry.outcome.cell.setup, entry)
            else:
                add(entry.name, source.name, entry)
    compared = [source for source in files if sum(other.program == source.program for other in files) > 1]
    for source in compared:
        add(source.program, source.name, source.entries[0])
    for source in files:
        title, (first, *rest) = f"{source.program}: {source.name}", source.entries
        colours.clear()
        for measure in first.measures if len(first.measures) > 1 else ():
            add(f"{title}, {first.name}", measure, first, measure)
        colours.clear()
        for entry in rest or ([] if source in compared or len(first.measures) > 1 else [first]):
            add(title, entry.name, entry)
    return pictures
