"""The results as pictures."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rtloop.bode.response import decibels, degrees
from rtloop.saving import PICTURE_MARK, own_picture, replacing
from rtloop.tuning.design import Proposal
from rtloop.tuning.model import model_of
from rtloop.tuning.output import step_rows, step_warnings, title_of
from rtloop.tuning.spectra import Spectra
from rtloop.tuning.step import StepResponse

MOST_CURVES = 32
MOST_LABELS = 8


def _legend(panel: Axes, *entries: Any, **options: Any) -> None:
    for label in panel.legend(*entries, fontsize="small", **options).get_texts():
        label.set_parse_math(False)


def _save(figure: Figure, title: str, warnings: Sequence[str], path: Path, force: bool) -> None:
    for panel in figure.axes:
        panel.grid(which="both", alpha=0.3)
    figure.suptitle(title, parse_math=False)
    if warnings:
        text = "\n".join(textwrap.fill(f"Warning: {each}.", 135) for each in warnings[:4])
        figure.supxlabel(text, color="tab:red", fontsize="small", parse_math=False)
    with replacing(path, force=force, own=own_picture) as scratch:
        figure.savefig(scratch, dpi=110, metadata=PICTURE_MARK)


def draw_spectra(spectra: Spectra, path: Path, force: bool = False) -> None:
    figure = Figure(figsize=(9, 9 if spectra.open else 7), layout="constrained")
    density, integrated, *rest = panels = figure.subplots(3 if spectra.open else 2, sharex=True)
    frequency, unit = spectra.closed.frequency, (spectra.unit or "unit").replace("$", "")
    for state, each in spectra.states.items():
        density.semilogx(frequency, np.where(each.doubtful, np.nan, each.density), linewidth=1, label=f"Loop {state}")
        label = f"Loop {state}: " + ("unknown" if each.rms is None else f"{each.rms:.3g} {unit}")
        integrated.plot(frequency, each.integrated_rms * (np.nan if each.rms is None else 1), label=label)
    if any(each.density[~each.doubtful].any() for each in spectra.states.values()):
        density.set_yscale("log")
    density.set_ylabel(f"Power density ({unit}²/Hz)")
    integrated.set(ylabel=f"Integrated rms ({unit})", ylim=(0, None))
    for panel in rest:
        panel.plot(frequency, spectra.rejection_db, color="0.75", linewidth=0.7, label="Each line")
        low, high, *_, ratio, error = np.array(spectra.bands(), float).T
        panel.errorbar(np.sqrt(low * high), ratio, error, fmt="k.", label="Bands, with their standard errors")
        panel.axhline(0, color="black", linewidth=0.7)
        panel.set_ylabel("Closed over open (dB)")
    for panel in panels:
        panel.legend(fontsize="small")
    panels[-1].set(xlabel="Frequency (Hz)", xlim=frequency[[0, -1]])
    mean = f", mean of {spectra.closed.used.sum()}" if len(spectra.closed.names) > 1 else ""
    _save(figure, title_of(spectra.closed.titles) + mean, spectra.warnings, path, force)


def draw_step(step: StepResponse, path: Path, force: bool = False) -> None:
    figure = Figure(figsize=(9, 7), layout="constrained")
    close, whole = figure.subplots(2, height_ratios=[2, 1])
    order = np.argsort([each.rise_time or np.inf for each in step.figures])
    shown = order[np.unique(np.linspace(0, len(order) - 1, MOST_CURVES).astype(int))]
    named = shown[np.unique(np.linspace(0, len(shown) - 1, MOST_LABELS).astype(int))]
    known = [each for each in step.figures if each.rise_time is not None]
    end = max((max(1.5 * (each.settling_time or 0), 6 * (each.rise_time or 0)) for each in known), default=np.inf)
    end = min(max(end, 10 / step.rate), step.time[-1])
    for panel, span in ((close, (-0.1 * end, end)), (whole, step.time[[0, -1]])):
        panel.plot([step.time[0], 0, 0, step.time[-1]], [0, 0, 1, 1], "k--", linewidth=0.8, label="Setpoint")
        panel.plot(step.time, step.values[:, shown], color="0.7", linewidth=1)
        curves = panel.plot(step.time, step.values[:, named], linewidth=1)
        panel.set(xlim=span, ylabel="Change, per unit of the step")
    if len(step.channels) == 1 and known:
        final = step.curves[0].final
        close.axhspan(final * (1 - step.band), final * (1 + step.band), color="tab:green", alpha=0.2)
        if known[0].settling_time is not None:
            close.axvline(known[0].settling_time, color="tab:green", linewidth=1)
    rows = step_rows(step)
    lines = [f"{row[0]}: " + " to ".join(row[1:4:2]) for row in rows if row[0]][:3]
    close.text(0.98, 0.04, "\n".join(lines), transform=close.transAxes, ha="right", bbox={"color": "white"})
    whole.set_xlabel("Time (s)")
    if len(order) > 1:
        labels = [f"Channel {step.name(step.channels[column])}" for column in named]
        _legend(whole, curves, labels, ncols=2, loc="lower right")
    title = f"{step.setting.name if step.setting else 'Response'}: step of {step.size:g}"
    title += f", {len(shown)} of {len(order)} channels" if len(order) > 1 else ""
    title += (
        f" in channel {step.name(step.channels[0])}"
        if len(order) == 1 and step.setting and step.setting.width > 1
        else ""
    )
    _save(figure, title, step_warnings(step), path, force)


def draw_proposal(proposal: Proposal, path: Path, force: bool = False) -> None:
    figure = Figure(figsize=(11, 8), layout="constrained")
    (gain, loop_gain), (phase, sensitivity) = figure.subplots(2, 2, sharex=True)
    for index, each in enumerate(proposal.predictions):
        data, model, colour = each.fit.data, each.fit.model, f"C{index}"
        grid = np.union1d(model.grid(), data.frequency)
        grid = grid[(grid >= data.frequency[0]) & (grid <= min(2 * data.frequency[-1], 0.49 * model.rate))]
        of, angles = f", {each.title}" * (proposal.width > 1), degrees(model(grid))
        gain.semilogx(data.frequency, decibels(data.values), ".", color=colour, label=f"Measured{of}")
        gain.semilogx(grid, decibels(model(grid)), color=colour, linewidth=1, label=f"Model{of}")
        off = np.angle(data.values / model(data.frequency), deg=True)
        phase.plot(data.frequency, np.interp(data.frequency, grid, angles) + off, ".", color=colour)
        phase.plot(grid, angles, color=colour, linewidth=1)
        for law, style, label in ((proposal.measured_law, ":", "As measured"), (proposal.law, "-", "Proposed")):
            loop = (model_of(law) * model)(grid)
            loop_gain.plot(grid, decibels(loop), style, color=colour, label=label + of)
            sensitivity.plot(grid, decibels(1 / (1 + loop)), style, color=colour)
    for panel in (loop_gain, sensitivity):
        panel.axhline(0, color="black", linewidth=0.7)
    gain.set_ylabel("Plant's gain (dB)")
    phase.set(ylabel="Plant's phase (°)", xlabel="Frequency (Hz)")
    phase.yaxis.set_major_locator(MaxNLocator(steps=[1.5, 3, 4.5, 9, 10]))
    loop_gain.set_ylabel("Open loop L (dB)")
    sensitivity.set(ylabel="Sensitivity S (dB)", xlabel="Frequency (Hz)")
    for panel in (gain, loop_gain):
        _legend(panel)
    law = proposal.law
    _save(
        figure,
        f"{proposal.name or 'Proposed'}: kp={law.kp:g} ki={law.ki:g} kd={law.kd:g}",
        proposal.warnings,
        path,
        force,
    )
