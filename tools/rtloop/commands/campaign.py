"""Measure a loop's latency over a matrix of rates, waits, tunings and loads, and find the highest rate.

It starts IOCs of its own, on loopback, and changes nothing on the host. Results are saved after each cell.
Without a file it runs for about a minute.
"""

import argparse
import shlex
import sys
from dataclasses import asdict, replace
from pathlib import Path

from rtloop.cli import INTERRUPTED
from rtloop.errors import UserError
from rtloop.lab.plan import CYCLICTEST_MODES, Plan
from rtloop.lab.plan_file import find, parse_cpu, read_plan, shipped_names
from rtloop.lab.progress import clock
from rtloop.lab.search import usual_trials
from rtloop.quantities import argument, format_rate, parse_time
from rtloop.terminal import add_json_option, print_json, printable

# Roughly what it takes to start and stop a cell, in seconds
_OVERHEAD = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", default="default", help=f"a TOML file, or one of {', '.join(shipped_names())}"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="for the results (default: NAME.json)")
    parser.add_argument("--resume", action="store_true", help="run only what the results still lack")
    parser.add_argument("--name", help="for this run in reports, such as the kernel under test")
    parser.add_argument("--duration", type=argument(parse_time), metavar="TIME", help="for every cell and trial")
    parser.add_argument("--cpu", type=argument(parse_cpu), help="the loop's CPU: a number, or last")
    parser.add_argument("--cyclictest", choices=CYCLICTEST_MODES, help="on another CPU, later on the same, or not")
    parser.add_argument("--top", type=Path, metavar="FOLDER", help="where rtloop is built (default: $RTLOOP)")
    parser.add_argument("--list", action="store_true", help="print the cells and their time, and run nothing")
    add_json_option(parser)


def _seconds(plan: Plan) -> float:
    runs = 2 if plan.settings.cyclictest == "after" else 1
    trials = sum(usual_trials(s.lowest, s.highest) * (s.duration + _OVERHEAD) for s in plan.searches)
    return trials + runs * sum(cell.duration + _OVERHEAD for cell in plan.cells)


def _heading(plan: Plan) -> str:
    searches = f" and {len(plan.searches)} for the highest rate" if plan.searches else ""
    lines = [f"{plan.name}: {len(plan.cells)} to measure{searches}, in about {clock(_seconds(plan))}."]
    return "\n".join(map(printable, lines + [f"Left out: {reason}." for reason in plan.left_out]))


def _list(plan: Plan, as_json: bool) -> None:
    if as_json:
        print_json("campaign-list", **asdict(plan), seconds=_seconds(plan))
        return
    print(_heading(plan), *plan.cells, sep="\n")
    for search in plan.searches:
        print(f"search from {format_rate(search.lowest)} to {format_rate(search.highest)}: {search}")


def run(options: argparse.Namespace) -> int:
    path = find(options.file)
    plan = read_plan(path, options.duration)
    overrides = {key: value for key in ("cpu", "cyclictest") if (value := getattr(options, key)) is not None}
    plan = replace(plan, name=options.name or plan.name, settings=replace(plan.settings, **overrides))
    if options.list:
        _list(plan, options.json)
        return 0

    from rtloop.lab.campaign import Campaign
    from rtloop.report import text
    from rtloop.report.sources import from_results

    output = options.output or Path(f"{path.stem}.json")
    campaign = Campaign(plan, output, options.resume, options.top)
    if options.name and options.name != campaign.results.name:
        print(printable(f'Renaming "{campaign.results.name}" to "{options.name}".'), file=sys.stderr)
        campaign.results.name = options.name
    print(_heading(replace(plan, name=campaign.results.name)), file=sys.stderr)
    campaign.run()
    sources = [from_results(campaign.results, output)]
    if options.json:
        print_json("campaign", output=str(output), sources=[source.to_json() for source in sources])
    else:
        print(*text.lines(sources), sep="\n")
    if not campaign.results.complete:
        kept = (
            f"{output} has what was measured, and --resume continues it" if output.exists() else "Nothing was measured"
        )
        if not campaign.was_interrupted():
            raise UserError(f"a load ended early. {kept}")
        print(f"Interrupted. {kept}.", file=sys.stderr)
        return INTERRUPTED
    print(f"Saved. For the pictures: rtloop report {shlex.quote(str(output))}", file=sys.stderr)
    return 0
