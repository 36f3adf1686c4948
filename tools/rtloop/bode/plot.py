from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rtloop.bode.response import Margins, Response, decibels, degrees
from rtloop.saving import PICTURE_MARK, own_picture, replacing


def draw(response: Response, margins: Margins, title: str, path: Path, force: bool = False) -> None:
    figure = Figure(figsize=(9, 8), layout="constrained")
    gain, phase, coherence = figure.subplots(3, sharex=True, height_ratios=[3, 3, 1])
    frequency = response.frequency
    spoilt = np.array([point.spoilt for point in response.points])
    noisy = np.array([not (point.trusted or point.silent) for point in response.points]) & ~spoilt
    # Where no tone came back, there is no gain to draw.
    heard = np.array([np.nan if point.silent else 1 for point in response.points])

    for label, values in {"Open loop L": response.open_loop, "Closed loop T": response.closed_loop}.items():
        gain.semilogx(frequency, heard * decibels(values), ".-", label=label)
        phase.semilogx(frequency, heard * degrees(values), ".-")
    gain.semilogx(frequency, decibels(response.sensitivity), ":", color="0.4", label="Sensitivity S")
    coherence.semilogx(frequency, [point.coherence for point in response.points], ".-", color="0.3")
    for marked, style, label in ((noisy, "k+", "Noisy"), (spoilt, "rx", "Limited or distorted: no margins")):
        if marked.any():
            gain.plot(frequency[marked], decibels(response.open_loop)[marked], style, markersize=9, label=label)
            phase.plot(frequency[marked], degrees(response.open_loop)[marked], style, markersize=9)

    gain.axhline(0, color="black", linewidth=0.7)
    phase.axhline(-180, color="black", linewidth=0.7)
    for crossing, colour, label in (
        (margins.crossover_hz, "tab:green", f"Phase margin {margins.phase_margin_deg or 0:.1f}°"),
        (margins.phase_crossover_hz, "tab:red", f"Gain margin {margins.gain_margin_db or 0:.1f} dB"),
        (margins.bandwidth_hz, "tab:purple", "Bandwidth"),
    ):
        if crossing:
            gain.axvline(crossing, color=colour, linestyle="--", linewidth=1, label=f"{label} at {crossing:.4g} Hz")
            phase.axvline(crossing, color=colour, linestyle="--", linewidth=1)

    gain.set_ylabel("Gain (dB)")
    gain.legend(fontsize="small")
    phase.set_ylabel("Phase (°)")
    phase.yaxis.set_major_locator(MaxNLocator(steps=[1.5, 3, 4.5, 9, 10]))
    coherence.set(ylabel="Coherence", xlabel="Frequency (Hz)", ylim=(0, 1.1))
    for panel in (gain, phase, coherence):
        panel.grid(which="both", alpha=0.3)
    figure.suptitle(title, parse_math=False)
    with replacing(path, force=force, own=own_picture) as scratch:
        figure.savefig(scratch, dpi=110, metadata=PICTURE_MARK)
