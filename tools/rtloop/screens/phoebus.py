"""Writes a screen as a Display Builder file for Phoebus."""

from itertools import cycle
from typing import assert_never
from xml.etree.ElementTree import Element

from rtloop.screens import model
from rtloop.screens.markup import document, element

SUFFIX = ".bob"

# Phoebus reads a widget below its present version as a legacy one, with other names for its properties.
_VERSIONS = {"textentry": "3.0.0", "action_button": "3.0.0", "xyplot": "3.0.0", "stripchart": "2.1.0"}
# The ordinals of Phoebus' enumerations
_ALIGNMENTS = {"left": 0, "center": 1, "right": 2}
_TOP, _MIDDLE = 0, 1
_DEFAULT_FORMAT, _STRING_FORMAT = 0, 6
_NO_LINE, _LINE, _STEP, _BARS = 0, 1, 2, 5
_SQUARES, _CIRCLES = 1, 2

# No formula of Phoebus can split a text.
_SCRIPT_START = "var util = Packages.org.csstudio.display.builder.runtime.script.PVUtil;\n"
_CHANNEL_NAME = """widget.setPropertyValue("text", " " + String(util.getString(pvs[0], true)).split(",")[%d]);"""
_UNUSED = """var use = util.getDoubleArray(pvs[0]), found = [];
var names = pvs.length > 1 ? String(util.getString(pvs[1], true)).split(",") : null;
for (var i = 0; i < use.length; ++i)
    if (use[i] == 0)
        found.push(names ? names[i] + " (" + i + ")" : i);
widget.setPropertyValue("text", found.length + " of " + use.length + (found.length ? ": " : "") + found.join(", "));"""

Properties = dict[str, Element | list[Element] | str | bool | int]


def _channel(pv: str, is_text: bool = False) -> str:
    return f"ca://$(P){pv}{'.VAL$' if is_text else ''}"


def _children(properties: Properties) -> list[Element]:
    return [element(key, *part) if isinstance(part, list) else element(key, part) for key, part in properties.items()]


def _colour(colour: str) -> Element:
    return element("color", **model.rgb(colour))


def _font(size: int, style: str = "REGULAR") -> Element:
    return element("font", family="Liberation Sans", style=style, size=f"{size}.0")


def _text(align: model.Align, vertical: int = _MIDDLE) -> Properties:
    return {"font": _font(12), "horizontal_alignment": _ALIGNMENTS[align], "vertical_alignment": vertical}


def _axis(title: str, is_log: bool = False) -> list[Element]:
    return _children({"title": title, "autoscale": True, "log_scale": is_log})


def _plot(widget: model.Plot | model.Trend) -> Properties:
    is_histogram = isinstance(widget, model.Plot) and widget.is_histogram
    has_legend = len(widget.traces) > 1
    traces = []
    for (pv, name), colour in zip(widget.traces.items(), cycle(model.TRACE_COLOURS)):
        trace: Properties = {"name": name, "y_pv": _channel(pv), "axis": 0, "color": _colour(colour)}
        if isinstance(widget, model.Trend):
            trace["trace_type"] = _STEP
        else:
            trace |= {"x_pv": _channel(widget.x) if widget.x else "", "trace_type": _LINE}
        if is_histogram:  # n²/n makes an empty bin NaN. A 0 would stretch the logarithmic axis down to 1e-323.
            counts = f"`{_channel(pv)}`"
            trace |= {"name": widget.y_title, "y_pv": f"=arrayDiv(arrayPow({counts}, 2), {counts})"}
            trace |= {"point_type": _CIRCLES, "point_size": 4}
        traces.append(element("trace", *_children(trace)))
    return {
        "show_toolbar": False,
        "show_legend": has_legend,
        # Without a legend, Phoebus writes the trace's name on the axis.
        "y_axes": element("y_axis", *_axis(widget.y_title if has_legend else "", is_histogram)),
        "traces": traces,
    }


def _bars(widget: model.Bars) -> Properties:
    def trace(channel: str, colour: str, **style: int) -> Element:
        return element("trace", *_children({"name": "", "y_pv": channel, "axis": 0, "color": _colour(colour), **style}))

    # Bars of width 0 touch each other, at any zoom.
    traces = [trace(_channel(widget.pv), model.BAR_COLOUR, trace_type=_BARS, line_width=0)]
    # Keeps 0 on the axis.
    traces.append(trace(f"=scale(`{_channel(widget.pv)}`, 0)", model.BAR_COLOUR, trace_type=_LINE))
    dots = {"trace_type": _NO_LINE, "point_type": _SQUARES, "point_size": 2}
    traces += [trace(_channel(pv), model.ENVELOPE_COLOUR, **dots) for pv in widget.envelope]
    axes = [element("y_axis", *_axis(widget.y_title))]
    if widget.use:
        # 1 + sqrt(-use²) is 1 for 0. For all else it is NaN, which is not drawn.
        lines = f"=arraySum(arrayPow(scale(arrayPow(`{_channel(widget.use)}`, 2), -1), 0.5), 1)"
        traces.append(trace(lines, model.UNUSED_COLOUR, axis=1, trace_type=_BARS, line_width=3))
        axes.append(element("y_axis", *_children({"visible": False, "autoscale": False, "minimum": 0, "maximum": 1})))
    return {
        "show_toolbar": False,
        "show_legend": False,
        "x_axis": _children({"title": "Channel", "autoscale": False, "minimum": -1, "maximum": widget.count}),
        "y_axes": axes,
        "traces": traces,
    }


def _scripted(script: str, *pvs: str) -> Properties:
    inputs = (element("pv_name", _channel(pv)) for pv in pvs if pv)
    return {
        "text": "?",
        "scripts": element("script", element("text", _SCRIPT_START + script), *inputs, file="EmbeddedJs"),
    }


def _button(label: str, kind: str, action: Properties) -> Properties:
    return {
        "text": label,
        "font": _font(12),
        "actions": element("action", *_children(action | {"description": label}), type=kind),
    }


def _describe(widget: model.Widget) -> tuple[str, Properties]:
    match widget:
        case model.Label(text, align):
            return "label", {"text": text, "wrap_words": False, **_text(align)}
        case model.Heading(text, is_title):
            return "label", {
                "text": text,
                **_text("left"),
                "font": _font(18 if is_title else 12, "BOLD"),
                "transparent": is_title,
                "background_color": _colour("#d5dde5"),
            }
        case model.Show(pv, units, is_whole):
            digits: Properties = {"precision": 0} if is_whole else {}
            return "textupdate", {"pv_name": _channel(pv), "show_units": units, **_text("right"), **digits}
        case model.Numbers(pv):
            return "textupdate", {"pv_name": _channel(pv), "wrap_words": False, **_text("left")}
        case model.Text(pv, lines, is_array):
            return "textupdate", {
                "pv_name": _channel(pv, is_text=not is_array),
                "format": _STRING_FORMAT,
                "show_units": False,
                **_text("left", _TOP if lines > 1 else _MIDDLE),
            }
        case model.Banner(pv):
            kind, properties = _describe(model.Text(pv))
            return kind, properties | _text("center") | {"font": _font(28, "BOLD")}
        case model.ChannelName(names, index):
            return "label", {"wrap_words": False, **_text("left"), **_scripted(_CHANNEL_NAME % index, names)}
        case model.Flag(pv, text):
            return "led", {
                "pv_name": _channel(pv),
                "square": True,
                "font": _font(12, "BOLD"),
                "off_label": text,
                "off_color": _colour(model.UNUSED_COLOUR),
                "on_color": _colour("#ffffff"),
                "line_color": _colour("#ffffff"),
                "foreground_color": _colour("#ffffff"),
            }
        case model.Unused(use, names):
            return "label", {**_text("left", _TOP), **_scripted(_UNUSED, use, names)}
        case model.Entry(pv, is_text):
            return "textentry", {
                "pv_name": _channel(pv, is_text),
                "format": _STRING_FORMAT if is_text else _DEFAULT_FORMAT,
                **_text("left" if is_text else "right"),
            }
        case model.Menu(pv):
            return "combo", {"pv_name": _channel(pv), "font": _font(12)}
        case model.Button(pv, label, value, question):
            return "action_button", {
                "pv_name": _channel(pv),
                **_button(label, "write_pv", {"pv_name": _channel(pv), "value": value}),
                "show_confirm_dialog": bool(question),
                "confirm_message": question,
            }
        case model.Link(screen, label, macros, replaces):
            target = "replace" if replaces else "tab"
            action: Properties = {"file": screen + SUFFIX, "macros": _children(dict(macros)), "target": target}
            return "action_button", _button(label, "open_display", action)
        case model.Plot():
            return "xyplot", _plot(widget) | {"x_axis": _axis(widget.x_title)}
        case model.Bars():
            return "xyplot", _bars(widget)
        case model.Trend():
            return "stripchart", _plot(widget) | {"start": "1 minute"}
    assert_never(widget)


def render(screen: model.Screen) -> str:
    placed, whole = model.lay_out(screen)
    size: Properties = {"name": screen.title, "width": whole.width, "height": whole.height}
    root = element("display", *_children(size), version="2.0.0")
    for index, (widget, box) in enumerate(placed):
        kind, properties = _describe(widget)
        children = _children({"name": f"widget{index}", **vars(box), **properties})
        root.append(element("widget", *children, type=kind, version=_VERSIONS.get(kind, "2.0.0")))
    return document(root)
