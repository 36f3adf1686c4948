"""What a screen is made of, and where each part goes. A PV's name is the part after the macro P."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

ROW, GAP, MARGIN = 24, 4, 10
# They stay apart for the colour-blind, and none is an alarm's red.
TRACE_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#000000")
BAR_COLOUR, ENVELOPE_COLOUR, UNUSED_COLOUR = "#8c96a0", "#0072b2", "#e66100"

Align = Literal["left", "center", "right"]


@dataclass(frozen=True)
class Label:
    text: str
    align: Align = "left"


@dataclass(frozen=True)
class Heading:
    text: str
    is_title: bool = False


@dataclass(frozen=True)
class Show:
    pv: str
    units: bool = True
    is_whole: bool = False


@dataclass(frozen=True)
class Numbers:
    """As much of an array as fits."""

    pv: str


@dataclass(frozen=True)
class Text:
    """A long string, or an array of characters."""

    pv: str
    lines: int = 1
    is_array: bool = False


@dataclass(frozen=True)
class Banner:
    """A short string, in large letters."""

    pv: str


@dataclass(frozen=True)
class ChannelName:
    """One of the names in a Names PV."""

    names: str
    index: int


@dataclass(frozen=True)
class Flag:
    """Stands out while the PV is 0."""

    pv: str
    text: str


@dataclass(frozen=True)
class Unused:
    """Counts and lists the channels for which the array `use` is 0, by name if there is a Names PV."""

    use: str
    names: str = ""
    lines: int = 2


@dataclass(frozen=True)
class Entry:
    pv: str
    is_text: bool = False


@dataclass(frozen=True)
class Menu:
    pv: str


@dataclass(frozen=True)
class Button:
    pv: str
    label: str
    value: int = 1
    question: str = ""


@dataclass(frozen=True)
class Link:
    """Opens another screen, with the same P."""

    screen: str
    label: str
    macros: Mapping[str, str] = field(default_factory=dict)
    replaces: bool = False


@dataclass(frozen=True)
class Plot:
    """Waveforms against `x`, or against their index. `traces` gives each PV's name in the legend."""

    traces: Mapping[str, str]
    x: str = ""
    x_title: str = ""
    y_title: str = ""
    is_histogram: bool = False
    lines: int = 8


@dataclass(frozen=True)
class Bars:
    """A bar for each channel, and dots for its `envelope`. A line marks each for which `use` is 0."""

    pv: str
    count: int
    y_title: str
    envelope: Sequence[str] = ()
    use: str = ""
    lines: int = 8


@dataclass(frozen=True)
class Trend:
    """Numbers over the last minute."""

    traces: Mapping[str, str]
    y_title: str = ""
    lines: int = 8


Reader = Show | Numbers | Text | Banner | ChannelName | Flag | Unused
Widget = Label | Heading | Reader | Entry | Menu | Button | Link | Plot | Bars | Trend


@dataclass(frozen=True)
class Row:
    """The widgets share the column's width by their weights, or equally."""

    widgets: Sequence[Widget]
    weights: Sequence[float] = ()


@dataclass(frozen=True)
class Column:
    width: int
    rows: Sequence[Row]


@dataclass(frozen=True)
class Screen:
    name: str
    title: str
    columns: Sequence[Column]


@dataclass(frozen=True)
class Box:
    x: int
    y: int
    width: int
    height: int


def _height(widget: Widget) -> int:
    if isinstance(widget, Banner):
        return 2 * ROW
    return widget.lines * ROW if isinstance(widget, Text | Unused | Plot | Bars | Trend) else ROW


def _place_column(column: Column, left: int, top: int) -> Iterator[tuple[Widget, Box]]:
    for index, row in enumerate(column.rows):
        if index and isinstance(row.widgets[0], Heading):
            top += MARGIN
        weights = row.weights or [1] * len(row.widgets)
        unit, x = (column.width + GAP) / sum(weights), float(left)
        for widget, weight in zip(row.widgets, weights, strict=True):
            yield widget, Box(round(x), top, round(unit * weight) - GAP, _height(widget))
            x += unit * weight
        top += max(map(_height, row.widgets)) + GAP


def lay_out(screen: Screen) -> tuple[list[tuple[Widget, Box]], Box]:
    """Each widget's box, and the whole screen's."""
    placed: list[tuple[Widget, Box]] = []
    left, top = MARGIN, 2 * MARGIN + ROW
    for column in screen.columns:
        placed += _place_column(column, left, top)
        left += column.width + 2 * MARGIN
    width = left - MARGIN
    height = max((box.y + box.height for _, box in placed), default=top) + MARGIN
    title = Heading(screen.title, is_title=True), Box(MARGIN, MARGIN, width - 2 * MARGIN, ROW + GAP)
    return [title, *placed], Box(0, 0, width, height)


def rgb(colour: str) -> dict[str, str]:
    return dict(zip(("red", "green", "blue"), map(str, bytes.fromhex(colour[1:])), strict=True))
