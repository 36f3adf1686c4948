"""Measure a running loop's frequency response, bandwidth and margins.

An excite block adds one tone at a time. The tone ends by itself if this command dies.
"""

import argparse
import dataclasses
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from rtloop import terminal
from rtloop.errors import UserError
from rtloop.quantities import argument, parse_count, parse_rate, parse_time
from rtloop.saving import PICTURE_SUFFIXES, check_destination, replacing

if TYPE_CHECKING:
    from rtloop.bode.response import Margins, Point, Response


def add_arguments(parser: argparse.ArgumentParser) -> None:
    time, frequency = argument(parse_time), argument(parse_rate)
    count = argument(lambda text: parse_count(text, 2, 1000))
    add = parser.add_argument
    add("prefix", help="the loop's PV prefix, such as DEMO:")
    add("block", nargs="?", default="exc", help="the excite block's name (default: exc)")
    add("--amplitude", type=float, required=True, help="the tone's peak, in the signal's unit; up to the block's limit")
    add("--lowest", type=frequency, metavar="HZ", help="default: a thousandth of the loop's rate")
    add("--highest", type=frequency, metavar="HZ", help="default: 0.4 of the loop's rate")
    add("--points", type=count, default=40, help="frequencies, evenly spaced on a log scale (default: 40)")
    add("--no-refine", dest="refine", action="store_false", help="add no points at the crossings")
    add("--segments", type=count, default=4, help="to average at each frequency (default: 4)")
    add("--settle", type=time, default=0.2, metavar="TIME", help="for the loop to settle on a tone (default: 200ms)")
    attempts = argument(lambda text: parse_count(text, 1, 100))
    add("--attempts", type=attempts, default=3, help="at a frequency where ticks are missed (default: 3)")
    add("--channel", type=argument(lambda text: parse_count(text, 0)), default=0, help="the element of a vector")
    add("-o", "--output", type=Path, metavar="FILE", help="save the points as .csv")
    add("--plot", type=Path, metavar="FILE", help="draw them, as .png, .svg or .pdf")
    add("--timeout", type=time, default=5.0, metavar="TIME", help="for a PV to answer (default: 5s)")
    terminal.add_json_option(parser)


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


def _report(points: list["Point"], complete: bool, options: argparse.Namespace) -> None:
    from rtloop.bode.response import Response

    response = Response(points)
    margins, rows = response.margins(), _rows(response)
    if options.json:
        figures = dataclasses.asdict(margins)
        terminal.print_json("bode", complete=complete, **figures, warnings=_warnings(points), points=rows)
    else:
        _print(response, margins)
    if options.output:
        lines = ['# format: "rtloop-bode"', "# version: 1", ",".join(rows[0])]
        with replacing(options.output) as scratch:
            scratch.write_text("\n".join(lines + [",".join(map(repr, row.values())) for row in rows]) + "\n")
    if options.plot:
        from rtloop.bode import plot

        title = f"{options.prefix}{options.block}, amplitude {options.amplitude:g}" + (
            "" if complete else ", cut short"
        )
        plot.draw(response, margins, title, options.plot)


def _show_progress(point: "Point") -> None:
    if sys.stderr.isatty():
        print(f"measured {point.frequency:.4g} Hz".ljust(30), end="\r", file=sys.stderr, flush=True)


def run(options: argparse.Namespace) -> int:
    import numpy as np

    from rtloop.blockpvs import BlockPvs
    from rtloop.bode.sweep import Sweep

    if not 0 < options.amplitude < math.inf:
        raise UserError(f"--amplitude {options.amplitude:g}: accepted is a number above 0")
    for path, suffixes in ((options.output, (".csv",)), (options.plot, PICTURE_SUFFIXES)):
        if path:
            check_destination(path, suffixes)
    sweep = Sweep(BlockPvs(options.prefix, options.block, options.timeout), options.settle, options.attempts)
    lowest, highest = options.lowest or sweep.rate / 1000, options.highest or 0.4 * sweep.rate
    if lowest >= highest:
        raise UserError(f"--lowest, {lowest:.4g} Hz, must be below --highest, {highest:.4g} Hz")

    complete = False
    try:
        with sweep.exciting(options.amplitude, options.channel, options.segments):
            sweep.pvs.put("frequency", highest)  # so that a refusal comes before the first tone
            sweep.run(np.geomspace(lowest, highest, options.points).tolist(), options.refine, _show_progress)
        complete = True
    finally:
        if sweep.points:
            _report(sweep.points, complete, options)
    return 0
