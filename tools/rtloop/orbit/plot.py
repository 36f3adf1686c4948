from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rtloop import saving
from rtloop.channels import name_of
from rtloop.orbit.inverse import Inverse
from rtloop.orbit.response import ResponseMatrix


def _save(figure: Figure, path: Path, force: bool) -> None:
    saving.check_destination(path, saving.PICTURE_SUFFIXES, force=force, own=saving.own_picture)
    with saving.replacing(path, force=force, own=saving.own_picture) as scratch:
        figure.savefig(scratch, dpi=110, metadata=saving.PICTURE_MARK)


def _label(axis: Axis, count: int, names: Sequence[str], rotation: float) -> None:
    spread = MaxNLocator(integer=True, min_n_ticks=1).tick_values(-0.5, count - 0.5)
    ticks = [int(tick) for tick in spread if 0 <= tick < count]
    axis.set_ticks(ticks, [name_of(tick, names) for tick in ticks], parse_math=False, rotation=rotation if names else 0)


def draw_response(response: ResponseMatrix, path: Path, force: bool) -> None:
    # Tall enough for one unknown monitor in hundreds to show
    figure = Figure(figsize=(11, min(max(len(response.matrix) / 80, 5), 16)), layout="constrained")
    is_unknown = np.isnan(response.error)
    largest = np.abs(response.matrix).max()
    for panel, title, values, colours, limits in zip(
        figure.subplots(1, 2, sharey=True),
        ("Response", "Standard error"),
        (np.where(is_unknown, np.nan, response.matrix), response.error),
        ("RdBu_r", "Purples"),
        ((-largest, largest), (0, np.nanmax(response.error) or 1)),
        strict=True,
    ):
        shades = colormaps[colours].with_extremes(bad="limegreen")
        image = panel.imshow(values, shades, aspect="auto", interpolation="nearest", vmin=limits[0], vmax=limits[1])
        figure.colorbar(image)
        panel.set(title=title, xlabel="Actuator")
        _label(panel.xaxis, values.shape[1], response.actuator_names, 90)
    _label(figure.axes[0].yaxis, len(response.matrix), response.monitor_names, 0)
    figure.axes[0].set_ylabel("Monitor")
    how = f"{response.repeats} repeats up to {response.frequency:.3g} Hz, rms error {response.relative_error:.2%}"
    figure.suptitle(how + (". Green is unknown" if is_unknown.any() else ""))
    _save(figure, path, force)


def draw_inverse(inverse: Inverse, path: Path, force: bool) -> None:
    figure = Figure(figsize=(8, 6), layout="constrained")
    values, gains = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    modes = 1 + np.arange(len(inverse.singular_values))
    is_used = inverse.mode_gains > 0
    for which, style, label in ((is_used, "C0.", "Used"), (~is_used, "C3x", "Dropped")):
        if which.any():
            values.semilogy(modes[which], inverse.singular_values[which], style, label=label)
    if inverse.noise:
        values.axhline(inverse.noise, color="0.3", linestyle="--", linewidth=1, label="The measurement's errors")
    values.set_ylabel("Singular value")
    values.legend()
    gains.plot(modes, inverse.mode_gains, ".")
    gains.set(xlabel="Mode", ylabel="Share corrected", ylim=(-0.1, 1.1))
    gains.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    for panel in (values, gains):
        panel.grid(which="both", alpha=0.3)
    figure.suptitle(f"{inverse.modes} of {len(modes)} modes")
    _save(figure, path, force)
