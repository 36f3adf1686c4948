"""Writes a screen as a Qt Designer file for PyDM."""

import html
import json
import re
from collections.abc import Iterable
from itertools import cycle
from typing import assert_never
from xml.etree.ElementTree import Element

from rtloop.screens import model
from rtloop.screens.markup import document, element

SUFFIX = ".ui"

_CLASSES = {
    "PyDMLabel": ("QLabel", "label"),
    "PyDMLineEdit": ("QLineEdit", "line_edit"),
    "PyDMEnumComboBox": ("QComboBox", "enum_combo_box"),
    "PyDMPushButton": ("QPushButton", "pushbutton"),
    "PyDMRelatedDisplayButton": ("QPushButton", "related_display_button"),
    "PyDMWaveformPlot": ("QGraphicsView", "waveformplot"),
    "PyDMTimePlot": ("QGraphicsView", "timeplot"),
}
_ALIGNMENTS = {"left": "Qt::AlignLeft", "center": "Qt::AlignHCenter", "right": "Qt::AlignRight"}
# Alarms must show whatever the site's own style sheet is. The numbers are MINOR, MAJOR, INVALID and disconnected.
_STYLE = "QWidget { font-size: 12px } PyDMLabel { background-color: #f8f8f8; padding: 0 2px } " + " ".join(
    f'PyDMLabel[alarmSeverity="{severity}"], PyDMLineEdit[alarmSeverity="{severity}"] {{ background-color: {colour} }}'
    for severity, colour in enumerate(("#ffe680", "#ff9a8f", "#ecd0f5", "#c8c8c8"), start=1)
)
_REDRAW_ON_EITHER = 2

Properties = dict[str, Element | str | bool | int | float]


def _channel(pv: str, is_text: bool = False) -> str:
    return f"ca://$(P){pv}{'.VAL$' if is_text else ''}"


def _strings(texts: Iterable[str]) -> Element:
    return element("stringlist", *(element("string", text) for text in texts))


def _colour(colour: str) -> Element:
    return element("color", *(element(part, value) for part, value in model.rgb(colour).items()))


def _aligned(align: model.Align, vertical: str = "Qt::AlignVCenter") -> Element:
    return element("set", f"{_ALIGNMENTS[align]}|{vertical}")


def _plot(widget: model.Plot | model.Trend) -> Properties:
    is_histogram = isinstance(widget, model.Plot) and widget.is_histogram
    curves = []
    for (pv, name), colour in zip(widget.traces.items(), cycle(model.TRACE_COLOURS)):
        curve: dict[str, object] = {"name": html.escape(name, quote=False), "color": colour}  # a legend is HTML
        curve |= {"lineStyle": 1, "lineWidth": 1, "yAxisName": "y"}
        if isinstance(widget, model.Trend):
            curve["channel"] = _channel(pv)
        else:
            curve |= {"y_channel": _channel(pv), "x_channel": _channel(widget.x) if widget.x else None}
            curve["redraw_mode"] = _REDRAW_ON_EITHER
        if is_histogram:  # a lone count has no neighbour to draw a line to
            curve |= {"symbol": "o", "symbolSize": 3}
        curves.append(json.dumps(curve))
    axis = {"name": "y", "orientation": "left", "label": widget.y_title, "minRange": 0, "maxRange": 1}
    return {
        "backgroundColor": _colour("#ffffff"),
        "yAxes": _strings([json.dumps(axis | {"autoRange": True, "logMode": is_histogram})]),
        "axisColor": _colour("#404040"),
        "showLegend": len(curves) > 1,
        "maxRedrawRate": 5,
        "curves": _strings(curves),
    }


def _describe(widget: model.Widget) -> tuple[str, Properties]:
    plain = element("enum", "Qt::PlainText")
    match widget:
        case model.Label(text, align):
            return "QLabel", {"text": text, "textFormat": plain, "alignment": _aligned(align)}
        case model.Heading(text, is_title):
            style = "font-size: 18px" if is_title else "background-color: #d5dde5; padding-left: 2px"
            return "QLabel", {"text": text, "textFormat": plain, "styleSheet": f"font-weight: bold; {style}"}
        case model.Show(pv, units):
            return "PyDMLabel", {"channel": _channel(pv), "showUnits": units, "alignment": _aligned("right")}
        case model.Text(pv, lines):
            return "PyDMLabel", {
                "channel": _channel(pv, is_text=True),
                "displayFormat": element("enum", "PyDMLabel::String"),
                "wordWrap": True,
                "alignment": _aligned("left", "Qt::AlignTop" if lines > 1 else "Qt::AlignVCenter"),
            }
        case model.Entry(pv, is_text):
            return "PyDMLineEdit", {
                "channel": _channel(pv, is_text),
                "displayFormat": element("enum", f"PyDMLineEdit::{'String' if is_text else 'Default'}"),
                "showUnits": not is_text,
                "alarmSensitiveBorder": True,
                "alignment": _aligned("left" if is_text else "right"),
            }
        case model.Menu(pv):
            return "PyDMEnumComboBox", {"channel": _channel(pv), "alarmSensitiveBorder": True}
        case model.Button(pv, label, value, question):
            return "PyDMPushButton", {
                "channel": _channel(pv),
                "text": label,
                "pressValue": str(value),
                "showConfirmDialog": bool(question),
                "confirmMessage": question,
            }
        case model.Link(screen, label, macros):
            return "PyDMRelatedDisplayButton", {
                "text": label,
                "filenames": _strings([screen + SUFFIX]),
                "macros": _strings([json.dumps({"P": "$(P)", **macros})]),
                "openInNewWindow": True,
            }
        case model.Plot():
            return "PyDMWaveformPlot", _plot(widget) | {"xLabels": _strings([widget.x_title])}
        case model.Trend():
            # At a fixed rate, since a steady value posts no updates.
            return "PyDMTimePlot", _plot(widget) | {
                "timeSpan": 60.0,
                "updatesAsynchronously": True,
                "updateInterval": 0.2,
            }
    assert_never(widget)


def _widget(kind: str, name: str, box: model.Box, properties: Properties, *children: Element) -> Element:
    tags = {str: "string", bool: "bool", int: "number", float: "double"}
    geometry = element("rect", *(element(side, length) for side, length in vars(box).items()))
    node = element("widget", **{"class": kind, "name": name})
    for key, value in {"geometry": geometry, **properties}.items():
        content = value if isinstance(value, Element) else element(tags[type(value)], value)
        node.append(element("property", content, name=key))
    node.extend(children)
    return node


def render(screen: model.Screen) -> str:
    placed, whole = model.lay_out(screen)
    widgets = []
    for index, (widget, box) in enumerate(placed):
        kind, properties = _describe(widget)
        widgets.append(_widget(kind, f"widget{index}", box, properties))
    size = element("size", element("width", whole.width), element("height", whole.height))
    form = _widget(
        "QWidget", "Form", whole, {"windowTitle": screen.title, "minimumSize": size, "styleSheet": _STYLE}, *widgets
    )
    classes = (
        element(
            "customwidget",
            element("class", name),
            element("extends", base),
            element("header", f"pydm.widgets.{module}"),
        )
        for name, (base, module) in _CLASSES.items()
    )
    root = element("ui", element("class", "Form"), form, element("customwidgets", *classes), version="4.0")
    return re.sub(r"\$\((\w+)\)", r"${\1}", document(root))
