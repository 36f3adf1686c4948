"""Print, make or undo the changes that give a loop its core.

Moves other devices' interrupts off the CPU, puts the loop's own on it and above the loop, sets the governor,
and keeps memory compaction off locked pages. Without --apply it changes nothing, and prints a shell script.
Exits with 1 if the kernel refused a change.
"""

from dataclasses import asdict
from pathlib import Path

import click

from rtloop.errors import UserError
from rtloop.options import FILE, TEXT, at_most_one, count, json_option
from rtloop.terminal import print_json, printable


@click.command(help=__doc__)
@click.option("--cpu", type=TEXT, help="The loop's CPU: a number, a list such as 2-3, or last.")
@click.option("--irq", type=TEXT, multiple=True, help="The device's interrupt, by number or name. Repeatable.")
@click.option("--irq-priority", type=count(1, 99), default=95, show_default=True, help="For the threads of --irq.")
@click.option("--apply", is_flag=True, help="Make the changes, as root.")
@click.option("--undo", is_flag=True, help="Restore what was there before the first --apply.")
@click.option("--state", type=FILE, default="/run/rtloop-tune.json", show_default=True, help="For the old values.")
@json_option
def command(
    *, cpu: str | None, irq: tuple[str, ...], irq_priority: int, apply: bool, undo: bool, state: Path, as_json: bool
) -> int:
    from rtloop.host import cpus, system, tuning

    at_most_one("--apply", "--undo")
    host = system.Host()
    notes: list[str] = []
    if undo:
        if cpu or irq:
            raise UserError("--undo restores everything, so it takes neither --cpu nor --irq")
        changes = tuning.undo(host, state)
    else:
        if cpu is None:
            raise UserError(f"name the loop's CPU with --cpu. Accepted: {cpus.to_list(host.online)}, or last")
        chosen = cpus.choose(cpu, host.online)
        changes, notes = tuning.plan(host, chosen, host.find_irqs(irq), irq_priority)
        if apply:
            changes = tuning.apply(host, changes, state)

    made = apply or undo
    refused = sum(bool(change.error) for change in changes)
    if as_json:
        print_json("tune", made=made, changes=[asdict(change) for change in changes], notes=notes)
        return 1 if refused else 0
    for change in changes:
        outcome = f"REFUSED: {change.error}" if change.error else f"was {change.old}"
        print(printable(f"{change.command}  # {change.reason}; {outcome}"))
    for note in notes:
        print(printable(f"# Note: {note}."))
    if not changes:
        print("# There is nothing to change.")
    elif made:
        print(f"# Made {len(changes) - refused} of {len(changes)} changes.")
    else:
        print("# Nothing was changed. --apply makes these changes until the next boot, and --undo takes them back.")
    return 1 if refused else 0
