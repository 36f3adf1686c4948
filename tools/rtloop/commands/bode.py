"""Measure a running loop's frequency response, bandwidth and margins.

PREFIX is that of the loop's PVs, such as DEMO:. The excite block BLOCK, by default exc, adds one tone at a time.
Even if this command is killed, the tone ends and the block's settings go back. If anything was limited, no margin is
given. If one is unknown, the exit status is 1.
"""

import math
from pathlib import Path

import click

from rtloop import saving, terminal
from rtloop.destinations import Destinations
from rtloop.errors import UserError
from rtloop.options import FILE, RATE, TEXT, TIME, count, json_option, timeout_option

UNKNOWN = 1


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
@click.option("--channel", type=TEXT, metavar="N|NAME", default="0", help="The element of a vector.")
@click.option("--pid", type=TEXT, help="The pid whose gains -o notes, for autotune. By default ctl, if there is one.")
@click.option("-o", "--output", type=FILE, help="Save the points as .csv.")
@click.option("--plot", type=FILE, help="Draw them, as .png, .svg or .pdf.")
@timeout_option
@saving.force_option
@json_option
def command(
    *,
    prefix: str,
    block: str,
    amplitude: float,
    lowest: float | None,
    highest: float | None,
    points: int,
    no_refine: bool,
    segments: int,
    settle: float,
    attempts: int,
    channel: str,
    pid: str | None,
    output: Path | None,
    plot: Path | None,
    timeout: float,
    force: bool,
    as_json: bool,
) -> int:
    import numpy as np

    from rtloop.blockpvs import BlockPvs, TickTimer
    from rtloop.bode.output import as_csv, as_fields, as_text
    from rtloop.bode.response import Response
    from rtloop.bode.sweep import Sweep
    from rtloop.capture.ending import interrupt_at_signals
    from rtloop.channels import name_of, number_of
    from rtloop.client import Client
    from rtloop.pidpvs import PidPvs

    if not 0 < amplitude < math.inf:
        raise UserError(f"--amplitude {amplitude:g}: accepted is a number above 0")
    destinations = Destinations("bode", output, plot, force, as_json)
    sweep = Sweep(BlockPvs(Client(prefix, timeout), block), amplitude, segments, settle, attempts)
    lowest, highest = lowest or sweep.rate / 1000, highest or 0.4 * sweep.rate
    if lowest >= highest:
        raise UserError(f"--lowest, {lowest:.4g} Hz, must be below --highest, {highest:.4g} Hz")
    loop, setting = sweep.pvs.loop, None
    width = loop.channel(sweep.pvs.name("out")).capacity
    names = loop.names(sweep.pvs.name("out")) if width > 1 else []
    number = number_of(channel, names, width)
    name = name_of(number, names)
    timer, controller = TickTimer(loop), PidPvs.find(loop, pid, "ctl") if output else None
    writes = controller.last_writes() if controller else {}

    def report(response: Response, complete: bool) -> None:
        def draw(path: Path) -> None:
            from rtloop.bode import plot

            where = f"{prefix}{block}" + f", channel {name}" * (width > 1)
            title = f"{where}, amplitude {amplitude:g}{'' if complete else ', cut short'}"
            plot.draw(response, response.margins(), title, path, force)

        fields = {"complete": complete, "channel": number, "name": name, **as_fields(response)}
        heading = terminal.printable(f"Channel {name}") + "\n" if width > 1 else ""
        destinations.deliver(heading + as_text(response), fields, draw, lambda: as_csv(response, setting, number))

    interrupt_at_signals()  # so that the points so far are saved
    complete = False
    try:
        with sweep.exciting(number), terminal.status_line() as show:
            sweep.pvs.put("frequency", highest)  # so that a refusal comes before the first tone
            frequencies = np.geomspace(lowest, highest, points).tolist()
            sweep.run(frequencies, not no_refine, lambda point: show(f"measured {point.frequency:.4g} Hz"))
        complete = True
        if controller:
            setting = controller.setting(timer.rate(), since=writes)
    finally:
        if sweep.points:
            report(Response(sweep.points), complete)
    unresolved = Response(sweep.points).margins().unresolved
    return UNKNOWN if "phase_margin_deg" in unresolved or "gain_margin_db" in unresolved else 0
