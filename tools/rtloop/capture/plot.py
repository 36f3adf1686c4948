import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rtloop.capture.model import PRESS, Capture, Shot
from rtloop.saving import PICTURE_MARK, own_picture, replacing
from rtloop.terminal import some_of

MOST_PANELS = 8
MOST_LABELS = 8
FURTHEST = 4
MOST_DOTS = 50
MOST_BOUNDARIES = 40
# A loop that has blown up leaves values near the largest double, which no axis can span.
LARGEST_DRAWN = 1e100


def _panels(names: list[str]) -> dict[str, list[str]]:
    """A panel for each signal. Where that is too many, the elements of a vector share one, and then the rest."""
    if len(names) <= MOST_PANELS:
        return {name: [name] for name in names}
    panels: dict[str, list[str]] = {}
    for name in names:
        vector = name.rstrip("0123456789")
        panels.setdefault(vector if vector in panels or len(panels) < MOST_PANELS - 1 else "others", []).append(name)
    return panels


def _label_states(panel: Axes, names: list[str]) -> None:
    panel.set_yticks(range(len(names)), names, parse_math=False)
    panel.set_ylim(-0.5, len(names) - 0.5)


def _add_legend(panel: Axes, lines: list[Line2D], labels: list[str]) -> None:
    """Of many lines, it names those that move furthest."""
    chosen, title = list(range(len(lines))), None
    if len(lines) > MOST_LABELS:
        values = [np.asarray(line.get_ydata(), float) for line in lines]
        spans = [np.fmax.reduce(each, initial=-np.inf) - np.fmin.reduce(each, initial=np.inf) for each in values]
        chosen, title = np.argsort(spans)[::-1][:FURTHEST].tolist(), f"Furthest moving of {len(lines)}"
        for place, index in enumerate(chosen):
            lines[index].set(color=f"C{place}", zorder=3)
        for index in set(range(len(lines))) - set(chosen):
            lines[index].set(color="0.7")
    entries = [lines[index] for index in chosen], [labels[index] for index in chosen]
    legend = panel.legend(*entries, loc="upper right", fontsize="small", title=title, title_fontsize="small")
    for label in legend.get_texts():
        label.set_parse_math(False)


def _boundaries(capture: Capture, shot: Shot) -> list[float]:
    """When the states changed, unless that was too often to see."""
    rows = [row + 1 for name in shot.states.keys() & capture.signals for row in np.flatnonzero(np.diff(capture[name]))]
    return capture.time[rows].tolist() if len(rows) <= MOST_BOUNDARIES else []


def _events(capture: Capture) -> list[tuple[str, str, Any, Any]]:
    """Each kind's label, colour, line style and times."""

    def times(events: list[dict[str, Any]]) -> Any:
        # The rows of one may have been cropped.
        return capture.time[np.isin(capture.cycles["tick"], [each["tick"] for each in events])]

    about = capture.description
    buttons = some_of(list(dict.fromkeys(str(each["name"]) for each in about.presses)), 3)
    aborts = [each for each in about.shot.transitions if "abort" in each] if about.shot else []
    return [
        ("parameter change", "tab:green", "dotted", times([each for each in about.changes if each["value"] != PRESS])),
        (f"press of {buttons}", "tab:purple", "dashdot", times(about.presses)),
        ("abort", "tab:red", "solid", times(aborts)),
    ]


def draw(capture: Capture, path: Path, force: bool = False) -> None:
    description = capture.description
    shot = description.shot
    states = {name: names for name, names in shot.states.items() if name in capture.signals} if shot else {}
    # The shading and the title show these.
    plain = [name for name in capture.signals if not shot or name not in (shot.gate, shot.numbered_by, *states)]
    panels = _panels(plain if plain or states else list(capture.signals)) | {name: [name] for name in states}
    gate = capture.signals.get(shot.gate) if shot else None
    outside = np.zeros(len(capture), bool) if gate is None else (gate == 0) | np.isnan(gate)
    boundaries = _boundaries(capture, shot) if shot else []
    figure = Figure(figsize=(10, 1.5 + 1.8 * len(panels)), layout="constrained")
    axes = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    time = capture.cycles["time"]
    # A NaN breaks the line where samples were lost.
    gaps = np.flatnonzero(np.diff(capture.cycles["sample"]) > 1) + 1
    drawn = {name: np.where(abs(values) < LARGEST_DRAWN, values, np.nan) for name, values in capture.signals.items()}
    disabled = capture.cycles["enabled"] == 0
    events = _events(capture)

    for panel, (title, names) in zip(axes, panels.items(), strict=True):
        style: dict[str, Any] = {"linewidth": 1, "drawstyle": "steps-post" if title in states else "default"}
        style["marker"] = "." if shot and len(capture) <= MOST_DOTS else ""
        lines = [
            panel.plot(np.insert(time, gaps, np.nan), np.insert(drawn[name], gaps, np.nan), **style)[0]
            for name in names
        ]
        if title in states:
            _label_states(panel, states[title])
        units = {description.units[name] for name in names}
        is_named = len(names) == 1 and names[0] in (description.names or ())
        heading = f"{description.title(names[0])}\n{names[0]}" if is_named else title
        panel.set_ylabel(f"{heading} ({min(units)})" if len(units) == 1 and min(units) else heading, parse_math=False)
        panel.grid(alpha=0.3)
        panel.margins(x=0)
        if len(names) > 1:
            _add_legend(panel, lines, [description.title(name) for name in names])
        height = panel.get_xaxis_transform()
        marks = []
        if outside.any():
            shading: dict[str, Any] = {"color": "tab:blue", "alpha": 0.08, "linewidth": 0, "step": "post"}
            marks.append(
                panel.fill_between(time, 0, 1.0 * outside, transform=height, label="outside the gate", **shading)
            )
        if boundaries:
            marks.append(panel.vlines(boundaries, 0, 1, "0.5", transform=height, linewidth=0.8, label="transition"))
        if description.number and not shot:
            marks.append(panel.axvline(0, color="tab:red", linewidth=1, linestyle="--", label="trigger"))
        if disabled.any():
            marks.append(panel.fill_between(time, 0, 1, disabled, color="0.9", transform=height, label="disabled"))
        marks += [
            panel.vlines(times, 0, 1, colour, dashes, label=label, transform=height, zorder=1)
            for label, colour, dashes, times in events
            if len(times)
        ]
    if marks:
        for label in figure.legend(handles=marks, loc="outside lower right", ncols=4, frameon=False).get_texts():
            label.set_parse_math(False)
    since = " from the start of the pulse" if shot else " from the trigger" if description.number else ""
    axes[-1].set_xlabel(f"Time{since} (s)")
    cause = textwrap.fill(description.cause, 100, max_lines=3, placeholder=" ...")
    title = f"Loop {description.loop}, {description.origin:%Y-%m-%d %H:%M:%S} UTC\n{cause}"
    figure.suptitle(title, parse_math=False)
    with replacing(path, force=force, own=own_picture) as scratch:
        figure.savefig(scratch, dpi=110, metadata=PICTURE_MARK)
