"""Measure the rise time, overshoot and settling time after a step of the setpoint.

PREFIX is that of the loop's PVs, such as DEMO:. The setpoint of the pid block PID, by default ctl, steps by --size,
and back in two halves. It goes back even if this command is killed. The capture block must record the pid's error.
With -o, patterns of channels step too, so that autotune knows how they are coupled. If a figure is unknown, or autotune
could not use the file, the exit status is 1.
"""

from pathlib import Path
from typing import Any

import click

from rtloop import saving, terminal
from rtloop.destinations import Destinations
from rtloop.options import FILE, TEXT, TIME, Parsed, count, json_option, timeout_option
from rtloop.quantities import parse_percent

SHARE = Parsed("PERCENT", lambda text: parse_percent(text) / 100)


@click.command(help=__doc__)
@click.argument("prefix")
@click.argument("pid", type=TEXT, default="ctl")
@click.option("--size", type=float, required=True, help="Of the step, in the setpoint's unit. It may be negative.")
@click.option("--duration", type=TIME, default="1s", show_default=True, help="To record after each step.")
@click.option("--band", type=SHARE, default="2%", show_default=True, help="Within which it has settled.")
@click.option("--channel", type=TEXT, metavar="N|NAME", help="The element of a vector. By default all step together.")
@click.option("--attempts", type=count(1, 100), default=3, show_default=True, help="Where ticks are missed.")
@click.option("--capture", type=TEXT, default="cap", show_default=True, help="The capture block.")
@click.option("-o", "--output", type=FILE, help="Save the response as .csv, which autotune takes.")
@click.option("--plot", type=FILE, help="Draw it, as .png, .svg or .pdf.")
@timeout_option
@saving.force_option
@json_option
def command(
    *, prefix: str, output: Path | None, plot: Path | None, timeout: float, force: bool, as_json: bool, **options: Any
) -> int:
    from rtloop.capture.ending import interrupt_at_signals
    from rtloop.client import Client
    from rtloop.tuning import measure_step
    from rtloop.tuning.output import step_fields, step_text

    destinations = Destinations("step", output, plot, force, as_json)
    interrupt_at_signals()
    with terminal.status_line() as show:
        step = measure_step(Client(prefix, timeout), modes=bool(output), progress=show, **options)

    def draw(path: Path) -> None:
        from rtloop.tuning.plots import draw_step

        draw_step(step, path, force)

    destinations.deliver(step_text(step), step_fields(step), draw, step.as_csv)
    return 1 if step.why_no_mode or any(each.flaw for each in step.figures) else 0
