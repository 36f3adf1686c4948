"""Measure a running loop's response matrix, with an error for each element.

PREFIX is that of the loop's PVs, such as DEMO:. The multitone block BLOCK, by default tones, moves several actuators
at once, each at its own frequency. The feedback must be open. The tones end by themselves if this command dies.
If the response of a monitor or an actuator is unknown, it is saved as 0 and the exit status is 1.
"""

import contextlib
import math
from pathlib import Path

import click

from rtloop import saving, terminal
from rtloop.errors import UserError
from rtloop.options import FILE, RATE, TEXT, at_most_one, count, json_option, timeout_option

UNKNOWN = 1


@click.command(help=__doc__)
@click.argument("prefix")
@click.argument("block", type=TEXT, default="tones")
@click.option("--amplitude", type=float, help="Each tone's peak, in the actuators' unit.")
@click.option("--amplitude-file", type=FILE, help="A table with one for each actuator. 0 leaves it out.")
@click.option("--frequency", type=RATE, help="Of the highest tone. By default a hundredth of the rate, or less.")
@click.option("--tones", type=count(1, 32), default=16, show_default=True, help="Actuators that move at once.")
@click.option("--repeats", type=count(4, 64), default=8, show_default=True, help="Their scatter gives the errors.")
@click.option("-o", "--output", type=FILE, required=True, help="Save it as NAME.csv, and NAME-errors.csv.")
@click.option("--plot", type=FILE, help="Draw both, as .png, .svg or .pdf.")
@timeout_option
@saving.force_option
@json_option
def command(
    *,
    prefix: str,
    block: str,
    amplitude: float | None,
    amplitude_file: Path | None,
    frequency: float | None,
    tones: int,
    repeats: int,
    output: Path,
    plot: Path | None,
    timeout: float,
    force: bool,
    as_json: bool,
) -> int:
    from rtloop.capture.ending import interrupt_at_signals
    from rtloop.client import Client
    from rtloop.orbit import tables
    from rtloop.orbit.access import block_of
    from rtloop.orbit.measuring import Measurement
    from rtloop.orbit.response import LEFT_OUT, ResponseMatrix, check_destination, errors_path

    at_most_one("--amplitude", "--amplitude-file")
    if not amplitude_file and not 0 < (amplitude or 0) < math.inf:
        raise UserError("it needs --amplitude, with a number above 0, or --amplitude-file")
    check_destination(output, force)
    if plot:
        saving.check_destination(plot, saving.PICTURE_SUFFIXES, force=force, own=saving.own_picture)
    saving.check_distinct([output, errors_path(output), plot], [amplitude_file], force=force)
    amplitudes = tables.read_vector(amplitude_file) if amplitude_file else amplitude or 0

    def report(response: ResponseMatrix) -> None:
        """The files come first, since whoever reads the output may have gone."""
        saving.save_or_rescue(output, lambda path: response.write(path, force))
        if plot:
            response.draw(plot, force)
        rows, columns = response.matrix.shape
        if as_json:
            terminal.print_json(
                "response",
                complete=response.repeats == repeats,
                monitors=rows,
                actuators=columns,
                repeats=response.repeats,
                frequency_hz=response.frequency,
                relative_error=response.relative_error,
                unknown_monitors=response.unknown_monitors,
                unknown_actuators=response.unknown_actuators,
                monitor_names=list(response.monitor_names),
                actuator_names=list(response.actuator_names),
            )
            return
        print(f"{rows} monitors by {columns} actuators")
        print(f"{response.repeats} of {repeats} repeats, with tones up to {response.frequency:.4g} Hz")
        print(f"The rms error is {response.relative_error:.2%} of the rms element")
        for unknown in response.unknowns():
            print(f"Unknown, and saved as 0: {unknown}")

    interrupt_at_signals()
    with Client(prefix, timeout) as client, block_of(client, block, "multitone", "duration") as found:
        measurement = Measurement(found, amplitudes, tones, repeats)
        try:
            with terminal.status_line() as show:
                measurement.run(frequency, show)
        except (UserError, KeyboardInterrupt):
            # What ended it is the message that counts.
            with contextlib.suppress(UserError):
                if measurement.has_result:
                    report(measurement.result())
            raise
    report(response := measurement.result())
    return UNKNOWN if response.unknown_monitors or set(response.unknown_actuators.values()) - {LEFT_OUT} else 0
