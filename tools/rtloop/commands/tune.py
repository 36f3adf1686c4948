"""Print, make or undo the changes that give a loop its core.

Moves other devices' interrupts off the CPU, puts the loop's own on it and above the loop, sets the governor,
and keeps memory compaction off locked pages. Without --apply it changes nothing, and prints a shell script.
Exits with 1 if the kernel refused a change.
"""

import argparse
from dataclasses import asdict
from pathlib import Path

from rtloop.errors import UserError
from rtloop.quantities import argument, parse_count
from rtloop.terminal import add_json_option, print_json, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cpu", help="the loop's CPU: a number, a list such as 2-3, or last")
    parser.add_argument(
        "--irq", action="append", default=[], help="an interrupt of the loop's device, by number or name; repeatable"
    )
    parser.add_argument(
        "--irq-priority",
        type=argument(lambda text: parse_count(text, 1, 99)),
        default=95,
        metavar="N",
        help="the SCHED_FIFO priority for the threads of --irq (default: %(default)s)",
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--apply", action="store_true", help="make the changes, as root")
    action.add_argument("--undo", action="store_true", help="restore what was there before the first --apply")
    parser.add_argument(
        "--state",
        type=Path,
        default=Path("/run/rtloop-tune.json"),
        metavar="FILE",
        help="where --apply keeps the old values (default: %(default)s)",
    )
    add_json_option(parser)


def run(options: argparse.Namespace) -> int:
    from rtloop.host import cpus, system, tuning

    host = system.Host()
    notes: list[str] = []
    if options.undo:
        if options.cpu or options.irq:
            raise UserError("--undo restores everything, so it takes neither --cpu nor --irq")
        changes = tuning.undo(host, options.state)
    else:
        if options.cpu is None:
            raise UserError(f"name the loop's CPU with --cpu. Accepted: {cpus.to_list(host.online)}, or last")
        chosen = cpus.choose(options.cpu, host.online)
        changes, notes = tuning.plan(host, chosen, host.find_irqs(options.irq), options.irq_priority)
        if options.apply:
            changes = tuning.apply(host, changes, options.state)

    made = options.apply or options.undo
    refused = sum(bool(change.error) for change in changes)
    if options.json:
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
