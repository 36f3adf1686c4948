"""Measure a running loop's frequency response, bandwidth and margins.

PREFIX is that of the loop's PVs, such as DEMO:. The excite block BLOCK, by default exc, adds one tone at a time.
The tone ends by itself if this command dies.
"""

import dataclasses
import math
import sys
from types import SimpleNamespace
from typing import TYPE_CHECKING

import click

from rtloop import terminal
from rtloop.errors import UserError
from rtloop.options import FILE, RATE, TEXT, TIME, count, json_option
from rtloop.saving import PICTURE_SUFFIXES, check_destination, force_option, own_picture, replacing

if TYPE_CHECKING:
    from rtloop.bode.response import Margins, Point, Response


def _rows(response: "Response") -> list[dict[str, float]]:
    from rtloop.bode.response import decibels, degrees

    columns = {"frequency_hz": response.frequency.tolist()}
    for name in ("open_loop", "closed_loop", "sensitivity"):
        values = getattr(response, name)
        columns |= {f"{name}_db": decibels(values).tolist(), f"{name}_deg": degrees(values).tolist()}
    columns["coherence"] = [point.coherence for point in response.points]
    columns["disturbed"] = [point.disturbed for point in response.points]
    columns["clipped"] = [int(point.clipped) for point in response.points]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _warnings(points: list["Point"]) -> list[str]:
    counts = {
        "reached an output's limit, and are left out of the margins: lower --amplitude": sum(p.clipped for p in points),
        "have a low coherence, and are left out of the margins: raise --amplitude, --segments or --settle": sum(
            not p.trusted and not p.clipped for p in points
        ),
        "were measured across missed ticks": sum(p.disturbed > 0 for p in points),
    }
    return [f"{count} of {len(points)} points {what}" for what, count in counts.items() if count]


def _print(response: "Response", margins: "Margins") -> None:
    shown = ("frequency_hz", "open_loop_db", "open_loop_deg", "closed_loop_db", "closed_loop_deg", "coherence")
    cells = [[f"{row[name]:.{1 if name.endswith('deg') else 2}f}" for name in shown] for row in _rows(response)]
    print("\n".join(terminal.table([["Hz", "Open dB", "Open °", "Closed dB", "Closed °", "Coherence"], *cells], 0)))

    def figure(name: str, unit: str, at: float | None = None) -> str:
        if gap := margins.unresolved.get(name):
            return f"unknown: it lies between {gap[0]:.4g} and {gap[1]:.4g} Hz, where points were left out"
        if (value := getattr(margins, name)) is None:
            return "not in the measured range"
        return f"{value:.4g}{unit}" + (f" at {at:.4g} Hz" if at else "")

    print(f"\nBandwidth (-3 dB)  {figure('bandwidth_hz', ' Hz')}")
    print(f"Phase margin       {figure('phase_margin_deg', '°', margins.crossover_hz)}")
    print(f"Gain margin        {figure('gain_margin_db', ' dB', margins.phase_crossover_hz)}")
    print(f"Peak sensitivity   {figure('peak_sensitivity_db', ' dB')}")
    for warning in _warnings(response.points):
        print(f"Warning: {warning}.")


def _report(points: list["Point"], complete: bool, options: SimpleNamespace) -> None:
    from rtloop.bode.response import Response

    response = Response(points)
    margins, rows = response.margins(), _rows(response)
    if options.as_json:
        figures = dataclasses.asdict(margins)
        terminal.print_json("bode", complete=complete, **figures, warnings=_warnings(points), points=rows)
    else:
        _print(response, margins)
    if options.output:
        lines = ['# format: "rtloop-bode"', "# version: 1", ",".join(rows[0])]
        with replacing(options.output, force=options.force) as scratch:
            scratch.write_text("\n".join(lines + [",".join(map(repr, row.values())) for row in rows]) + "\n")
    if options.plot:
        from rtloop.bode import plot

        title = f"{options.prefix}{options.block}, amplitude {options.amplitude:g}" + (
            "" if complete else ", cut short"
        )
        plot.draw(response, margins, title, options.plot, options.force)


def _show_progress(point: "Point") -> None:
    if sys.stderr.isatty():
        print(f"measured {point.frequency:.4g} Hz".ljust(30), end="\r", file=sys.stderr, flush=True)


@click.command(help=__doc__)
@click.argument("prefix")
@click.argument("block", type=TEXT, default="exc")
@click.option("--amplitude", type=float, required=True, help="The tone's peak, in the signal's unit.")
@click.option("--lowest", type=RATE, help="By default a thousandth of the loop's rate.")
@click.option("--highest", type=RATE, help="By default 0.4 of the loop's rate.")
@click.option("--points", type=count(2, 1000), default=40, show_default=True, help="Frequencies, on a log scale.")
@click.option("--no-refine", is_flag=True, help="Add no points at the crossings.")
@click.option("--segments", type=count(2, 1000), default=4, show_default=True, help="To average at each frequency.")
@click.option("--settle", type=TIME, default="200ms", show_default=True, help="For the loop to settle on a tone.")
@click.option("--attempts", type=count(1, 100), default=3, show_default=True, help="Where ticks are missed.")
@click.option("--channel", type=count(0), default=0, help="The element of a vector.")
@click.option("-o", "--output", type=FILE, help="Save the points as .csv.")
@click.option("--plot", type=FILE, help="Draw them, as .png, .svg or .pdf.")
@click.option("--timeout", type=TIME, default="5s", show_default=True, help="For a PV to answer.")
@force_option
@json_option
def command(**given: object) -> int:
    import numpy as np

    from rtloop.blockpvs import BlockPvs
    from rtloop.bode.sweep import Sweep

    options = SimpleNamespace(**given)
    if not 0 < options.amplitude < math.inf:
        raise UserError(f"--amplitude {options.amplitude:g}: accepted is a number above 0")
    if options.output:
        check_destination(options.output, (".csv",), force=options.force)
    if options.plot:
        check_destination(options.plot, PICTURE_SUFFIXES, force=options.force, own=own_picture)
    sweep = Sweep(BlockPvs(options.prefix, options.block, options.timeout), options.settle, options.attempts)
    lowest, highest = options.lowest or sweep.rate / 1000, options.highest or 0.4 * sweep.rate
    if lowest >= highest:
        raise UserError(f"--lowest, {lowest:.4g} Hz, must be below --highest, {highest:.4g} Hz")

    complete = False
    try:
        with sweep.exciting(options.amplitude, options.channel, options.segments):
            sweep.pvs.put("frequency", highest)  # so that a refusal comes before the first tone
            sweep.run(np.geomspace(lowest, highest, options.points).tolist(), not options.no_refine, _show_progress)
        complete = True
    finally:
        if sweep.points:
            _report(sweep.points, complete, options)
    return 0
