"""Measure power spectra and integrated rms, with the loop closed and open.

PREFIX is that of the loop's PVs, such as DEMO:. SIGNAL, such as daq.ai, must be one that the capture block records. By
default it is the first. Only --open opens the loop, which closes again even if this command is killed. If anything
but a masked sensor was left out, or was limited, the exit status is 1.
"""

from pathlib import Path
from typing import Any

import click

from rtloop import saving, terminal
from rtloop.destinations import Destinations
from rtloop.options import FILE, RATE, TEXT, TIME, json_option, timeout_option


@click.command(help=__doc__)
@click.argument("prefix")
@click.argument("signal", type=TEXT, required=False)
@click.option("--duration", type=TIME, default="10s", show_default=True, help="With the loop closed.")
@click.option(
    "--open", "open_for", type=TIME, help="Then hold the pid's output for this long. Not on an unstable plant!"
)
@click.option("--resolution", type=RATE, help="Between two lines. By default 10 over the shorter time.")
@click.option("--pid", type=TEXT, help="The pid block. By default ctl.")
@click.option("--mask", type=TEXT, help="The mask block, whose masked sensors are left out. By default bpm.")
@click.option("--capture", type=TEXT, default="cap", show_default=True, help="The capture block.")
@click.option("-o", "--output", type=FILE, help="Save the spectra as .csv.")
@click.option("--plot", type=FILE, help="Draw them, as .png, .svg or .pdf.")
@timeout_option
@saving.force_option
@json_option
def command(
    *, prefix: str, output: Path | None, plot: Path | None, timeout: float, force: bool, as_json: bool, **options: Any
) -> int:
    from rtloop.capture.ending import interrupt_at_signals
    from rtloop.client import Client
    from rtloop.tuning import measure_spectra
    from rtloop.tuning.output import spectra_csv, spectra_fields, spectra_text

    destinations = Destinations("spectrum", output, plot, force, as_json)
    interrupt_at_signals()
    with terminal.status_line() as show:
        spectra = measure_spectra(Client(prefix, timeout), progress=show, **options)

    def draw(path: Path) -> None:
        from rtloop.tuning.plots import draw_spectra

        draw_spectra(spectra, path, force)

    destinations.deliver(spectra_text(spectra), spectra_fields(spectra), draw, lambda: spectra_csv(spectra))
    return 0 if spectra.is_sound else 1
