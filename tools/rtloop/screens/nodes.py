"""A screen for each device and block of a loop. Its PVs depend on its wiring, so they come from the IOC's records."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rtloop.screens import channels, standard, vectors
from rtloop.screens.model import (
    TRACE_COLOURS,
    Bars,
    Button,
    Column,
    Entry,
    Label,
    Link,
    Menu,
    Numbers,
    Plot,
    Row,
    Screen,
    Show,
    Text,
    Trend,
    Widget,
)
from rtloop.screens.records import Record

_LOOPS_OWN = {"Wake", "Exec", "Response", "Jitter", "Delay", "Recent", "Trace", "Profile"}
_MOST_PLOTS = 4
_SETTERS = {"ao", "longout", "int64out", "bo", "mbbo", "lso"}
_WIDTH = 660
_WEIGHTS = (1.5, 1.1, 1.1, 2.5)
_SEQUENCE_STATE = {"StateName", "time", "shot", "AbortCause", "Blocked", "Ignored", "ScheduleWarning", "Log"}
_SEQUENCE_COUNTS = {"time", "shot", "pulse", "countdown"}
_SEQUENCE_UNSHOWN = {"state", "Schedule", "ScheduleErrors", "timeZero"}


def _is_button(record: Record) -> bool:
    return record.kind == "bo" and record.fields.get("ONAM") == "Do"


def _reader(pv: str, record: Record) -> Widget:
    if record.kind in ("lsi", "lso") or record.is_characters:
        return Text(pv, is_array=record.is_characters)
    if record.kind != "waveform":
        return Show(pv)
    return Numbers(pv) if record.length <= channels.MOST_BARS else Label("Too long to show")


def _writer(pv: str, record: Record) -> Widget:
    if _is_button(record):
        return Button(pv, pv.rpartition(":")[2])
    return Menu(pv) if record.kind in ("bo", "mbbo") else Entry(pv, is_text=record.kind == "lso")


def _row(name: str, record: Record, *widgets: Widget) -> Row:
    weights = _WEIGHTS if len(widgets) == 2 else (_WEIGHTS[0], sum(_WEIGHTS[1:3]), _WEIGHTS[3])
    return Row([Label(name), *widgets, Label(f" {record.description}")], weights)


def _signal_rows(node: str, signals: Sequence[str], records: Mapping[str, Record]) -> list[Row]:
    weights = (0.8, 0.9, 0.67, 0.67, 0.66, _WEIGHTS[3])
    ranged = [name for name in signals if all(f"{name}:{extreme}" in records for extreme in vectors.EXTREMES)]
    rows = [standard.heading("Signals")] if signals else []
    if ranged:
        rows.append(Row([Label(title, "right") for title in ("", "Latest", *vectors.EXTREMES, "")], weights))
    for name in ranged:
        extremes = (Show(f"{node}:{name}:{extreme}", units=False) for extreme in vectors.EXTREMES)
        rows.append(
            Row([Label(name), Show(f"{node}:{name}"), *extremes, Label(f" {records[name].description}")], weights)
        )
    others = (name for name in signals if name not in ranged)
    return rows + [_row(name, records[name], _reader(f"{node}:{name}", records[name])) for name in others]


def _scalar_rows(node: str, names: Sequence[str], records: Mapping[str, Record]) -> list[Row]:
    parameters, arrays, signals = [], [], []
    for name in names:
        pv, record = f"{node}:{name}", records[name]
        readback = records.get(f"{name}_RBV")
        if readback and record.kind == "waveform":  # typing into a shortened, rounded array would corrupt it
            arrays.append(_row(name, record, _reader(f"{pv}_RBV", readback)))
        elif readback:
            parameters.append(_row(name, record, _writer(pv, record), _reader(f"{pv}_RBV", readback)))
        elif record.kind in _SETTERS:
            parameters.append(_row(name, record, _writer(pv, record), Label("")))
        else:
            signals.append(name)
    heads = Row([Label(""), Label("Set", "right"), Label("In use", "right"), Label("")], _WEIGHTS)
    rows = [standard.heading("Parameters"), heads, *parameters] if parameters else []
    rows += [standard.heading("Arrays in use: set them with caput -a"), *arrays] if arrays else []
    return rows + _signal_rows(node, signals, records)


def _plot_rows(plots: Sequence[Bars | Plot | Trend]) -> list[Row]:
    if not plots:
        return []
    has_envelope = any(isinstance(plot, Bars) and plot.envelope for plot in plots)
    heading = standard.heading("Plots: dots are the extremes since the last update" if has_envelope else "Plots")
    return [heading, *(Row([replace(plot, lines=min(12, 26 // len(plots)))]) for plot in plots)]


def _trend(node: str, names: Sequence[str], records: Mapping[str, Record]) -> list[Trend]:
    numbers = [name for name in names if records[name].kind == "ai" and ":" not in name][: len(TRACE_COLOURS)]
    title = numbers[0] if len(numbers) == 1 else "Value"
    return [Trend({f"{node}:{name}": name for name in numbers}, title)] if numbers else []


def _capture_screen(node: str, records: Mapping[str, Record]) -> Screen:
    indices = sorted(int(name[4:]) for name in records if re.fullmatch(r"Data\d+", name))
    traces = [(f"{node}:Data{index}", records[f"Data{index}"].description or str(index)) for index in indices]
    size = len(TRACE_COLOURS)
    plots = [dict(traces[first : first + size]) for first in range(0, len(traces), size)]
    return standard.capture(f"node-{node}", node, plots[:_MOST_PLOTS])


class _Node:
    def __init__(self, node: str, records: Mapping[str, Record]) -> None:
        self._node = node
        self._measures = [name.removesuffix(":HistX") for name in records if name.endswith(":HistX")]
        self._records = own = {name: each for name, each in records.items() if name.split(":")[0] not in self._measures}
        self._vectors = vectors.find(own)
        self._groups = channels.group(node, self._vectors, own)
        taken = {*self._vectors, *(name for vector in self._vectors.values() for name in vector.elements.values())}
        self._others = [name for name in own if name not in taken and vectors.owner(name, own) == name]
        self._plot_width = 760 if any(group.is_wide for group in self._groups) else 480

    def _rows(self, names: Sequence[str]) -> list[Row]:
        rows = [row for group in self._groups for row in group.unused()]
        rows += [row for group in self._groups if group.is_wide for row in group.rows(_WIDTH)]
        rows += _scalar_rows(self._node, names, self._records)
        rows += [row for group in self._groups if not group.is_wide for row in group.rows(_WIDTH)]
        if self._measures:
            measures = [f"{self._node}:{name}" for name in self._measures]
            rows += [standard.heading("Timing"), *standard.measure_table(measures)]
        return rows

    def _array_plots(self) -> list[Bars]:
        """Of the parameters that are as long as a wide signal, such as a reference orbit."""
        widths = {each.width for each in self._vectors.values() if each.is_wide and each.width <= channels.MOST_BARS}
        readbacks = ((name, self._records.get(f"{name}_RBV")) for name in self._others)
        return [
            Bars(f"{self._node}:{name}_RBV", readback.length, name)
            for name, readback in readbacks
            if readback and readback.is_vector and readback.length in widths
        ]

    def _plots(self, names: Sequence[str]) -> list[Bars | Plot | Trend]:
        wide = [plot for group in self._groups if group.is_wide for plot in group.plots()]
        narrow = [plot for group in self._groups if not group.is_wide for plot in group.plots()]
        elements = (name for each in self._vectors.values() if not each.is_wide for name in each.elements.values())
        trend = _trend(self._node, [*names, *elements], self._records)
        return [*wide, *self._array_plots(), *narrow] if wide else [*trend, *narrow]

    def _screens(self, rows: Column, plots: Sequence[Bars | Plot | Trend]) -> list[Screen]:
        name, title = f"node-{self._node}", f"$(P){self._node}"
        sheets = [_plot_rows(plots[first : first + _MOST_PLOTS]) for first in range(0, len(plots) or 1, _MOST_PLOTS)]
        further = {
            number: Screen(f"{name}-plots{number}", title, [Column(self._plot_width, sheet)])
            for number, sheet in enumerate(sheets[1:], start=2)
        }
        links = standard.link_rows([Link(each.name, f"Plots {number}") for number, each in further.items()], 4)
        side = Column(self._plot_width, [*sheets[0], *links, *standard.loop_status()])
        pages = (page for group in self._groups for page in group.pages())
        return [Screen(name, title, [rows, side]), *further.values(), *pages]

    def screens(self) -> list[Screen]:
        """The node's own screen, and those that it opens."""
        return self._screens(Column(_WIDTH, self._rows(self._others)), self._plots(self._others))

    def sequence_screens(self) -> list[Screen]:
        """The first has what an operator needs during a pulse, and opens one with all the rest."""
        commands = sorted((name for name in self._others if _is_button(self._records[name])), key="abort".__eq__)
        rest = [name for name in self._others if name not in {*_SEQUENCE_STATE, *_SEQUENCE_UNSHOWN, *commands}]
        columns = [Column(_WIDTH, self._rows(rest)), Column(380, standard.loop_status())]
        schedule = Screen(f"node-{self._node}-schedule", f"$(P){self._node}: schedule", columns)
        state = [*standard.sequence_rows(self._node, commands), Row([Link(schedule.name, "Schedule and signals")])]
        plots = self._plots([name for name in rest if name not in _SEQUENCE_COUNTS])
        return [*self._screens(Column(480, state), plots), schedule]


def _is_sequence(records: Mapping[str, Record]) -> bool:
    return records.keys() >= _SEQUENCE_STATE


def screens(records: Mapping[str, Record]) -> list[Screen]:
    """Takes a loop's records by their names after the prefix. Gives the standard screens too, which open the nodes'."""
    nodes: dict[str, dict[str, Record]] = {}
    for name, record in records.items():
        node, _, rest = name.partition(":")
        if rest and node not in _LOOPS_OWN and re.fullmatch(r"\w+", node):
            nodes.setdefault(node, {})[rest] = record
    links = [Link(f"node-{node}", node) for node in nodes]
    result = standard.screens(links, [node for node, own in nodes.items() if _is_sequence(own)])
    for node, own in nodes.items():
        if {"Arm", "Image", "Data0"} <= own.keys():
            result.append(_capture_screen(node, own))
        else:
            result += _Node(node, own).sequence_screens() if _is_sequence(own) else _Node(node, own).screens()
    return result
