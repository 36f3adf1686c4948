"""Shows vectors channel by channel: as bars, and in tables with a row for each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from rtloop.screens import standard
from rtloop.screens.model import (
    Bars,
    Button,
    ChannelName,
    Column,
    Entry,
    Flag,
    Label,
    Link,
    Plot,
    Row,
    Screen,
    Show,
    Unused,
    Widget,
)
from rtloop.screens.records import Record
from rtloop.screens.vectors import EXTREMES, Vector

MOST_BARS = 4096
_ROWS_ON_A_PAGE = 24
_WIDEST_HALF_PAGE = 660
_MOST_LINKS = 28


@dataclass(frozen=True)
class _Field:
    """A column of a table."""

    title: str
    width: int
    widget: Callable[[int], Widget]


def _is_mask(records: Mapping[str, Record]) -> bool:
    return {"out", "used", "bad", "fade"} <= records.keys()


class Channels:
    """Vectors of one node that have the same channels."""

    def __init__(self, node: str, vectors: Sequence[Vector], records: Mapping[str, Record]) -> None:
        self._node, self._records = node, records
        self._signals = [vector for vector in vectors if not vector.is_parameter]
        self._parameters = [vector for vector in vectors if vector.is_parameter]
        self._width, self.is_wide = vectors[0].width, vectors[0].is_wide
        self._title = "channels" if len(vectors) > 1 else vectors[0].name
        aliases = next((signal.aliases for signal in self._signals if signal.aliases), {})
        # A signal that only inherits its names has no aliases, and dbDumpRecord cuts the text of its Names short.
        names = (f"{signal.name}:Names" for signal in self._signals)
        self._names = next((f"{node}:{name}" for name in names if name in records), "")
        self._aliases = aliases if len(aliases) == self._width or not self._names else {}

        self._is_mask = _is_mask(records)
        self._used = next((signal for signal in self._signals if self._is_mask and signal.name == "used"), None)
        self._use = next((parameter for parameter in self._parameters if parameter.name == "use"), None)
        self._in_use = f"{node}:used" if self._used else f"{node}:use_RBV" if self._use else ""
        self._shown = [each for each in [*self._signals, *self._parameters] if each not in (self._used, self._use)]
        self._fields = self._value_fields() + self._use_fields()

    def _show(self, element: str | None, suffix: str = "") -> Widget:
        exists = element and element + suffix in self._records
        return Show(f"{self._node}:{element}{suffix}", units=False) if exists else Label("")

    def _fields_of(self, vector: Vector) -> list[_Field]:
        def reader(title: str, suffix: str) -> _Field:
            return _Field(title, 90, lambda index: self._show(vector.elements.get(index), suffix))

        title = ", ".join(filter(None, (vector.name, vector.unit)))
        if vector.is_parameter:
            return [
                _Field(title, 90, lambda index: Entry(f"{self._node}:{vector.name}{index}")),
                reader("In use", "_RBV"),
            ]
        fields = [reader(title, "")]
        if not self._parameters and any(f"{element}:Max" in self._records for element in vector.elements.values()):
            fields += [reader(extreme, f":{extreme}") for extreme in EXTREMES]
        return fields

    def _value_fields(self) -> list[_Field]:
        return [field for vector in self._shown if vector.elements for field in self._fields_of(vector)]

    def _use_fields(self) -> list[_Field]:
        word, out, back = ("MASKED", "Mask", "Use") if self._is_mask else ("OFF", "Off", "On")
        use, used = f"{self._node}:use", self._used.elements if self._used else {}
        fields = []
        if used:
            fields.append(_Field("", 76, lambda index: Flag(f"{use}d{index}", word)))
        elif self._use:
            fields.append(_Field("", 76, lambda index: Flag(f"{use}{index}_RBV", word)))
        if self._use:
            fields.append(_Field("", 56, lambda index: Button(f"{use}{index}", out, value=0)))
            fields.append(_Field("", 56, lambda index: Button(f"{use}{index}", back, value=1)))
        return fields

    def _name(self, index: int) -> Widget:
        if self._aliases:
            return Label(f" {self._aliases.get(index, '')}")
        return ChannelName(self._names, index)

    def _table(self, indices: range, least_width: int = 360) -> Column:
        fields = [_Field("From 0", 52, lambda index: Label(str(index), "right"))]
        fields += [_Field("", 210, self._name)] if self._aliases or self._names else []
        fields += self._fields
        if (spare := least_width - sum(field.width for field in fields)) > 10:
            fields.append(_Field("", spare, lambda _: Label("")))
        widths = [field.width for field in fields]
        rows = [Row([Label(field.title, "right") for field in fields], widths)]
        return Column(sum(widths), rows + [Row([field.widget(index) for field in fields], widths) for index in indices])

    def plots(self) -> list[Bars | Plot]:
        plots: list[Bars | Plot] = []
        for vector in self._shown if self._width > 1 else []:
            pv = f"{self._node}:{vector.name}{'_RBV' if vector.is_parameter else ''}"
            title = ", ".join(filter(None, (vector.name, vector.unit)))
            envelope = [f"{pv}:{side}" for side in ("Min", "Max") if f"{vector.name}:{side}" in self._records]
            if vector.width <= MOST_BARS:
                plots.append(Bars(pv, vector.width, title, envelope, self._in_use))
            else:
                plots.append(Plot({pv: vector.name}, x_title="Element", y_title=title))
        return plots

    def unused(self) -> list[Row]:
        if not self._in_use or self._width == 1:
            return []
        title = "Masked" if self._used else "Switched off"
        return [standard.heading(f"{title}: an orange line in the plot"), Row([Unused(self._in_use, self._names)])]

    def _spans(self) -> list[range]:
        if not (self.is_wide and self._fields):
            return []
        size = _ROWS_ON_A_PAGE * (2 if self._table(range(0)).width <= _WIDEST_HALF_PAGE else 1)
        return [range(first, min(first + size, self._width)) for first in range(0, self._width, size)]

    def _link(self, span: range, label: str = "") -> Link:
        screen = f"node-{self._node}-{self._title.replace(':', '-')}-{span.start}"
        return Link(screen, label or f"{span.start} - {span[-1]}", replaces=bool(label))

    def rows(self, width: int) -> list[Row]:
        """For the node's screen: the table itself if it is short, or else buttons that open its pages."""
        if not self._fields:
            return []
        heading = standard.heading("Channels" if self._title == "channels" else f"Channels of {self._title}")
        if not self.is_wide:
            return [heading, *self._table(range(self._width), width).rows]
        spans = self._spans()
        links = [self._link(span) for span in spans[:: ceil(len(spans) / _MOST_LINKS)]]
        return [heading, *standard.link_rows(links, 5 if self._width <= 1000 else 4)]

    def pages(self) -> list[Screen]:
        spans, pages = self._spans(), []
        for number, span in enumerate(spans):
            halves = (span[first : first + _ROWS_ON_A_PAGE] for first in range(0, len(span), _ROWS_ON_A_PAGE))
            left, *right = map(self._table, halves)
            rows = list(left.rows)
            if self._parameters:
                rows += [standard.line("Writes, waiting", Show("Hold"), Show("Pending")), standard.last_error()]
            if len(spans) > 1:  # at the top, where a second click cannot land on a channel's button of the next page
                before, after = spans[number - 1], spans[(number + 1) % len(spans)]
                rows.insert(0, Row([self._link(before, "Previous"), self._link(after, "Next")]))
                right = [Column(half.width, [Row([Label("")]), *half.rows]) for half in right]
            title = f"$(P){self._node}: {self._title} {span.start} to {span[-1]}"
            pages.append(Screen(self._link(span).screen, title, [Column(left.width, rows), *right]))
        return pages


def group(node: str, vectors: Mapping[str, Vector], records: Mapping[str, Record]) -> list[Channels]:
    """A mask works channel by channel, and so does any block that has parameters for single elements.

    Elsewhere two vectors of one width, such as a device's inputs and outputs, need not have the same channels.
    """
    width = next((each.width for each in vectors.values() if each.is_parameter or _is_mask(records)), 0)
    shared = [each for each in vectors.values() if each.width == width]
    groups = [shared, *([each] for each in vectors.values() if each.width != width)]
    return [Channels(node, members, records) for members in groups if members]
