"""A screen for each device and block of a loop. Its PVs depend on its wiring, so they come from the IOC's records."""

import re
from collections.abc import Mapping

from rtloop.screens import standard
from rtloop.screens.model import (
    TRACE_COLOURS,
    Button,
    Column,
    Entry,
    Label,
    Menu,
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
_MOST_ELEMENTS = 8
_MOST_PLOTS = 4
_SETTERS = {"ao", "longout", "int64out", "bo", "mbbo", "lso"}
_WEIGHTS = (1.1, 1.2, 1.2, 2.5)


def _reader(pv: str, record: Record) -> Widget:
    return Text(pv) if record.kind in ("lsi", "lso") else Show(pv)


def _writer(pv: str, record: Record) -> Widget:
    if record.kind == "waveform":
        return Label("with caput -a", "right")  # typing into a shortened, rounded array would corrupt it
    if record.kind == "bo" and record.fields.get("ONAM") == "Do":
        return Button(pv, pv.rpartition(":")[2])
    return Menu(pv) if record.kind in ("bo", "mbbo") else Entry(pv, is_text=record.kind == "lso")


def _row(name: str, record: Record, *widgets: Widget) -> Row:
    weights = _WEIGHTS if len(widgets) == 2 else (_WEIGHTS[0], sum(_WEIGHTS[1:3]), _WEIGHTS[3])
    return Row([Label(name), *widgets, Label(f" {record.description}")], weights)


def _is_far_element(name: str, records: Mapping[str, Record]) -> bool:
    element = re.fullmatch(r"(.*?)(\d+)", name)
    return bool(element and element[1] in records and int(element[2]) >= _MOST_ELEMENTS)


def _capture_screen(node: str, records: Mapping[str, Record]) -> Screen:
    indices = sorted(int(name[4:]) for name in records if re.fullmatch(r"Data\d+", name))
    traces = [(f"{node}:Data{index}", records[f"Data{index}"].description or str(index)) for index in indices]
    size = len(TRACE_COLOURS)
    plots = [dict(traces[first : first + size]) for first in range(0, len(traces), size)]
    return standard.capture(f"node-{node}", node, plots[:_MOST_PLOTS])


def _node_screen(node: str, records: Mapping[str, Record]) -> Screen:
    measures = [name.removesuffix(":HistX") for name in records if name.endswith(":HistX")]
    parameters, signals, plots = [], [], []
    for name, record in records.items():
        pv = f"{node}:{name}"
        if name.partition(":")[0] in measures or re.sub(r"_(RBV|SAV)$", "", name) in records.keys() - {name}:
            continue
        if readback := records.get(f"{name}_RBV"):
            parameters.append(_row(name, record, _writer(pv, record), _reader(f"{pv}_RBV", readback)))
        elif record.kind in _SETTERS:
            parameters.append(_row(name, record, _writer(pv, record), Label("")))
        elif record.is_vector:
            plots.append(Row([Plot({pv: name}, x_title="Element", y_title=name, lines=6)]))
        elif not _is_far_element(name, records):
            signals.append(_row(name, record, _reader(pv, record)))

    numbers = [name for name, record in records.items() if record.kind == "ai" and re.fullmatch(r"\w+(?<!_RBV)", name)]
    if numbers:
        plots.insert(
            0, Row([Trend({f"{node}:{name}": name for name in numbers[: len(TRACE_COLOURS)]}, "Value", lines=10)])
        )
    heads = Row([Label(""), Label("Set", "right"), Label("In use", "right"), Label("")], _WEIGHTS)
    rows = [standard.heading("Parameters"), heads, *parameters] if parameters else []
    rows += [standard.heading("Signals"), *signals] if signals else []
    if measures:
        rows += [standard.heading("Timing"), *standard.measure_table([f"{node}:{name}" for name in measures])]
    side = [standard.heading("Plots"), *plots[:_MOST_PLOTS]] if plots else []
    return Screen(f"node-{node}", f"$(P){node}", [Column(660, rows), Column(480, [*side, *standard.loop_status()])])


def screens(records: Mapping[str, Record]) -> dict[str, Screen]:
    """Takes a loop's records by their names after the prefix, and gives each node's screen."""
    nodes: dict[str, dict[str, Record]] = {}
    for name, record in records.items():
        node, _, rest = name.partition(":")
        if rest and node not in _LOOPS_OWN and re.fullmatch(r"\w+", node):
            nodes.setdefault(node, {})[rest] = record
    return {
        node: (_capture_screen if {"Arm", "Image", "Data0"} <= own.keys() else _node_screen)(node, own)
        for node, own in nodes.items()
    }
