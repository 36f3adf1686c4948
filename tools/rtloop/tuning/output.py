"""The results as text, as JSON and as CSV."""

import dataclasses
import math
from collections.abc import Iterable, Sequence

import numpy as np

from rtloop import result_csv, terminal
from rtloop.pidpvs import GAINS
from rtloop.quantities import format_time
from rtloop.tuning.design import Proposal
from rtloop.tuning.spectra import Spectra
from rtloop.tuning.step import StepResponse

SPECTRUM_FORMAT, SPECTRUM_VERSION = "rtloop-spectrum", 1


def _text(lines: Iterable[str], warnings: Iterable[str]) -> str:
    return "\n".join(map(terminal.printable, [*lines, *(f"Warning: {each}." for each in warnings)]))


def _cell(value: float | None, form: str = ".4g", unit: str = "") -> str:
    return "-" if value is None else f"{value:{form}}{unit}"


def title_of(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}"


def spectra_text(spectra: Spectra) -> str:
    closed, count = spectra.closed, 6 if spectra.open else 3
    rows = [["From Hz", "To Hz", "Closed rms", "Open rms", "Closed/open dB", "± dB"]]
    for band in spectra.bands():
        rows.append(
            [*map(_cell, band[:2]), *(_cell(x, ".3g") for x in band[2:4]), *(_cell(x, ".1f") for x in band[4:])]
        )
    unit, is_vector = f" {spectra.unit}".rstrip(), len(closed.names) > 1
    span = f"{closed.frequency[0]:.4g} to {closed.frequency[-1]:.4g} Hz"
    totals = [[f"Rms of {title_of(closed.titles)}", span, "With slower motion", *["Most in one"] * is_vector]]
    for state, each in spectra.states.items():
        worst = int(np.nanargmax(each.rms_of_each))
        most = f"{each.rms_of_each[worst]:.4g}{unit} in {each.titles[worst]}"
        figures = "unknown" if each.rms is None else f"{each.rms:.4g}{unit}", f"{each.total_rms:.4g}{unit}"
        totals.append([f"Loop {state}", *figures, *[most] * is_vector])
    lines = [*terminal.table([row[:count] for row in rows], 0), "", *terminal.table(totals)]
    return _text(lines, spectra.warnings)


def spectra_fields(spectra: Spectra) -> dict[str, object]:
    fields: dict[str, object] = {"signals": spectra.closed.names, "unit": spectra.unit, "open": None}
    fields |= {"names": spectra.closed.titles, "masked": spectra.closed.masked.tolist()}
    for state, each in spectra.states.items():
        elements = [None if math.isnan(rms) else rms for rms in each.rms_of_each.tolist()]
        fields[state] = {
            "rms": each.rms,
            "total_rms": each.total_rms,
            "rms_of_each": elements,
            "segments": each.segments,
        }
    bands = [band._asdict() for band in spectra.bands()]
    return fields | {"resolution_hz": spectra.closed.resolution, "warnings": spectra.warnings, "bands": bands}


def spectra_csv(spectra: Spectra) -> str:
    columns = {"frequency_hz": spectra.closed.frequency}
    for state, each in spectra.states.items():
        columns[f"{state}_density"] = np.where(each.doubtful, np.nan, each.density)
        columns[f"{state}_integrated_rms"] = each.integrated_rms * (np.nan if each.rms is None else 1)
    if spectra.open:
        columns["rejection_db"] = spectra.rejection_db
    notes = {"signals": spectra.closed.names, "unit": spectra.unit, "warnings": spectra.warnings}
    notes |= {"names": spectra.closed.titles} if spectra.closed.titles != spectra.closed.names else {}
    rows = np.column_stack(list(columns.values())).tolist()
    return result_csv.write(SPECTRUM_FORMAT, SPECTRUM_VERSION, list(columns), rows, notes)


def step_warnings(step: StepResponse) -> list[str]:
    flawed: dict[str, list[str]] = {}
    for channel, figures in zip(step.channels, step.figures, strict=True):
        flawed.setdefault(figures.flaw, []).append(step.name(channel))
    found = [
        flaw if len(channels) == len(step.channels) else f"in channel {terminal.some_of(channels)}, {flaw}"
        for flaw, channels in flawed.items()
        if flaw
    ]
    if step.off:
        found.append(
            f"left out, since their actuators are off: channel {terminal.some_of([*map(step.name, step.off)])}"
        )
    return found + [f"autotune cannot use this step, since {step.why_no_mode}"] * bool(step.why_no_mode)


def step_rows(step: StepResponse) -> list[list[str]]:
    """For a vector: the least, the median and the most of those that are known."""

    def time(seconds: float) -> str:
        return format_time(float(f"{seconds:.3g}")) if seconds else "0 s"

    def percent(share: float) -> str:
        return f"{100 * share:.1f}%"

    rows = [["", "Least", "Median", "Most", "Most in channel"]] if len(step.channels) > 1 else []
    for title, name, show in (
        ("Rise time, 10% to 90%", "rise_time", time),
        ("Overshoot", "overshoot", percent),
        (f"Settling time, to {100 * step.band:g}%", "settling_time", time),
        ("Final value, of the step", "gain", percent),
        ("Peak noise", "noise", percent),
    ):
        values = np.array([getattr(each, name) for each in step.figures], float)
        if np.isnan(values).all():
            cells = ["unknown"] * 3 + ["-"]
        else:
            cells = [*map(show, np.nanpercentile(values, [0, 50, 100])), step.name(step.channels[np.nanargmax(values)])]
        rows.append([title, *(cells if len(values) > 1 else cells[:1])])
    return rows


def step_text(step: StepResponse) -> str:
    return _text(terminal.table(step_rows(step)), step_warnings(step))


def step_fields(step: StepResponse) -> dict[str, object]:
    pairs = zip(step.channels, step.figures, strict=True)
    channels = [
        {"channel": channel, "name": step.name(channel), **dataclasses.asdict(figures)} for channel, figures in pairs
    ]
    return {
        "size": step.size,
        "band": step.band,
        "off": step.off,
        "warnings": step_warnings(step),
        "channels": channels,
    }


def proposal_text(proposal: Proposal) -> str:
    lines, is_vector = [], proposal.width > 1
    rows = [["", "Measured with", "Proposed"]]
    rows += [[name, *(_cell(getattr(law, name)) for law in (proposal.measured_law, proposal.law))] for name in GAINS]
    for each in proposal.predictions:
        of, (lowest, highest) = f" of {each.title}" * is_vector, each.fit.data.frequency[[0, -1]]
        lines += [f"The plant{of} has {each.plant}."]
        lines += [f"That fits the measurement from {lowest:.3g} to {highest:.4g} Hz within {each.misfit:.1%} rms."]
        for title, name, form, unit in (
            ("Phase margin", "phase_margin_deg", ".1f", "°"),
            ("Gain margin", "gain_margin_db", ".1f", " dB"),
            ("Peak sensitivity", "peak_sensitivity_db", ".1f", " dB"),
            ("Crossover", "crossover_hz", ".4g", " Hz"),
            ("Bandwidth (-3 dB)", "bandwidth_hz", ".4g", " Hz"),
        ):
            both = each.measured_margins, each.margins
            cells = ["unknown" if name in m.unresolved else _cell(getattr(m, name), form, unit) for m in both]
            rows.append([title + of, *cells])
    return _text(
        [*lines, "", *terminal.table(rows), "", f"The gains are limited by {proposal.limited_by}."], proposal.warnings
    )


def proposal_fields(proposal: Proposal) -> dict[str, object]:
    channels = [
        {
            "channel": each.channel,
            "name": each.name,
            "plant": each.plant,
            "misfit": each.misfit,
            **dataclasses.asdict(each.margins),
        }
        for each in proposal.predictions
    ]
    laws = {"proposed": dataclasses.asdict(proposal.law), "measured_with": dataclasses.asdict(proposal.measured_law)}
    return laws | {"limited_by": proposal.limited_by, "warnings": proposal.warnings, "channels": channels}
