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


def _axes(y_title: str, is_log: bool = False) -> Properties:
    axis = {
        "name": "y",
        "orientation": "left",
        "label": html.escape(y_title, quote=False),
        "minRange": 0,
        "maxRange": 1,
    }
    return {
        "backgroundColor": _colour("#ffffff"),
        "yAxes": _strings([json.dumps(axis | {"autoRange": True, "logMode": is_log})]),
        "axisColor": _colour("#404040"),
        "maxRedrawRate": 5,
    }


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
    return _axes(widget.y_title, is_histogram) | {"showLegend": len(curves) > 1, "curves": _strings(curves)}


def _bars(widget: model.Bars) -> Properties:
    def curve(channel: str, colour: str, **style: object) -> str:
        common = {"x_channel": None, "yAxisName": "y", "redraw_mode": _REDRAW_ON_EITHER}
        return json.dumps({"y_channel": channel, "color": colour, **common, **style})

    curves = [curve(_channel(widget.pv), model.BAR_COLOUR, plot_style="Bar", barWidth=1)]
    curves += [
        curve(_channel(pv), model.ENVELOPE_COLOUR, lineStyle=0, symbol="o", symbolSize=2) for pv in widget.envelope
    ]
    if widget.use:
        # Three points for each channel: the ends of its line, and a gap. PyDM shares calculations of one name.
        name, use = f"calc://$(P){widget.pv}", f"use={_channel(widget.use)}"
        height = "np.where(use==0,abs(bars[np.isfinite(bars)]).max(initial=0) or 1,nan)"
        x = f"{name}-x?{use}&expr=np.repeat(np.arange(len(use)),3)"
        y = f"{name}-y?{use}&bars={_channel(widget.pv)}&expr=np.outer({height},(-1,1,nan)).ravel()"
        curves.append(curve(y, model.UNUSED_COLOUR, x_channel=x, lineStyle=1, lineWidth=3))
    return _axes(widget.y_title) | {"curves": _strings(curves), "xLabels": _strings(["Channel"])}


def _rule(target: str, expression: str, initial: str, *pvs: str) -> Properties:
    channels = [{"channel": _channel(pv), "trigger": True, "use_enum": False} for pv in pvs if pv]
    rule = {"name": target, "property": target, "initial_value": initial, "expression": expression}
    return {"rules": json.dumps([rule | {"channels": channels}])}


def _names(channel: int) -> str:
    return f"bytes(ch[{channel}]).rstrip(bytes(1)).decode().split(',')"


def _unused(widget: model.Unused) -> Properties:
    zeros = "np.flatnonzero(np.equal(ch[0], 0))"
    entries = (
        f"map('{{}} ({{}})'.format, np.take({_names(1)}, {zeros}), {zeros})" if widget.names else f"map(str, {zeros})"
    )
    text = f"'{{}} of {{}}: {{}}'.format(len({zeros}), np.size(ch[0]), ', '.join({entries})).rstrip(': ')"
    return _rule("Text", text, "?", widget.use, widget.names)


def _describe(widget: model.Widget) -> tuple[str, Properties]:
    plain = element("enum", "Qt::PlainText")
    match widget:
        case model.Label(text, align):
            return "QLabel", {"text": text, "textFormat": plain, "alignment": _aligned(align)}
        case model.Heading(text, is_title):
            style = "font-size: 18px" if is_title else "background-color: #d5dde5; padding-left: 2px"
            return "QLabel", {"text": text, "textFormat": plain, "styleSheet": f"font-weight: bold; {style}"}
        case model.Show(pv, units, is_whole):
            digits: Properties = {"precisionFromPV": False, "precision": 0} if is_whole else {}
            return "PyDMLabel", {"channel": _channel(pv), "showUnits": units, "alignment": _aligned("right"), **digits}
        case model.Numbers(pv):
            return "PyDMLabel", {
                "channel": _channel(pv),
                "alignment": _aligned("left", "Qt::AlignTop"),
                "styleSheet": "padding-top: 2px; padding-bottom: 3px",  # no room for part of a second line
            }
        case model.Text(pv, lines, is_array):
            return "PyDMLabel", {
                "channel": _channel(pv, is_text=not is_array),
                "displayFormat": element("enum", "PyDMLabel::String"),
                "wordWrap": True,
                "alignment": _aligned("left", "Qt::AlignTop" if lines > 1 else "Qt::AlignVCenter"),
            }
        case model.Banner(pv):
            kind, properties = _describe(model.Text(pv))
            return kind, properties | {
                "alignment": _aligned("center"),
                "styleSheet": "font-size: 28px; font-weight: bold",
            }
        case model.ChannelName(names, index):
            rule = _rule("Text", f"{_names(0)}[{index}]", "?", names)
            return "PyDMLabel", {"text": "?", "styleSheet": "background-color: transparent", **rule}
        case model.Flag(pv, text):
            style = f"background-color: {model.UNUSED_COLOUR}; color: white; font-weight: bold"
            rule = _rule("Visible", "ch[0] == 0", "false", pv)
            return "PyDMLabel", {"text": text, "alignment": _aligned("center"), "styleSheet": style, **rule}
        case model.Unused():
            top = _aligned("left", "Qt::AlignTop")
            return "PyDMLabel", {"text": "?", "wordWrap": True, "alignment": top, **_unused(widget)}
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
        case model.Link(screen, label, macros, replaces):
            return "PyDMRelatedDisplayButton", {
                "text": label,
                "filenames": _strings([screen + SUFFIX]),
                "macros": _strings([json.dumps({"P": "$(P)", **macros})]),
                "openInNewWindow": not replaces,
            }
        case model.Plot():
            return "PyDMWaveformPlot", _plot(widget) | {"xLabels": _strings([widget.x_title])}
        case model.Bars():
            return "PyDMWaveformPlot", _bars(widget)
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
    # The form takes the first focus, so that a stray key writes nothing.
    window: Properties = {"windowTitle": screen.title, "focusPolicy": element("enum", "Qt::StrongFocus")}
    form = _widget("QWidget", "Form", whole, window | {"minimumSize": size, "styleSheet": _STYLE}, *widgets)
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
