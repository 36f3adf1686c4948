from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rtloop.capture.model import Capture
from rtloop.saving import PICTURE_MARK, own_picture, replacing

MOST_PANELS = 8
MOST_LABELS = 8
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


def draw(capture: Capture, path: Path, force: bool = False) -> None:
    description = capture.description
    panels = _panels(list(capture.signals))
    figure = Figure(figsize=(10, 1.5 + 1.8 * len(panels)), layout="constrained")
    axes = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    time = capture.cycles["time"]
    # A NaN breaks the line where samples were lost.
    gaps = np.flatnonzero(np.diff(capture.cycles["sample"]) > 1) + 1
    drawn = {name: np.where(abs(values) < LARGEST_DRAWN, values, np.nan) for name, values in capture.signals.items()}
    disabled = capture.cycles["enabled"] == 0
    # The rows of a change may have been cropped.
    change_times = time[np.isin(capture.cycles["tick"], [each["tick"] for each in description.changes])]

    for panel, (title, names) in zip(axes, panels.items(), strict=True):
        lines = [
            panel.plot(np.insert(time, gaps, np.nan), np.insert(drawn[name], gaps, np.nan), linewidth=1)[0]
            for name in names
        ]
        units = {description.units[name] for name in names}
        panel.set_ylabel(f"{title} ({min(units)})" if len(units) == 1 and min(units) else title, parse_math=False)
        panel.grid(alpha=0.3)
        panel.margins(x=0)
        if 1 < len(names) <= MOST_LABELS:
            for label in panel.legend(lines, names, loc="upper right", fontsize="small").get_texts():
                label.set_parse_math(False)
        height = panel.get_xaxis_transform()
        marks = []
        if description.number:
            marks.append(panel.axvline(0, color="tab:red", linewidth=1, linestyle="--", label="trigger"))
        if disabled.any():
            marks.append(panel.fill_between(time, 0, 1, disabled, color="0.9", transform=height, label="disabled"))
        if len(change_times):
            marks.append(
                panel.vlines(
                    change_times,
                    0,
                    1,
                    colors="tab:green",
                    linestyles="dotted",
                    label="parameter change",
                    transform=height,
                    zorder=1,
                )
            )
    if marks:
        figure.legend(handles=marks, loc="outside lower right", ncols=3, frameon=False)
    axes[-1].set_xlabel("Time from the trigger (s)" if description.number else "Time (s)")
    title = f"Loop {description.loop}, {description.origin:%Y-%m-%d %H:%M:%S} UTC\n{description.cause[:110]}"
    figure.suptitle(title, parse_math=False)
    with replacing(path, force=force, own=own_picture) as scratch:
        figure.savefig(scratch, dpi=110, metadata=PICTURE_MARK)
