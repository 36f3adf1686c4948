"""Measure a loop's latency over a matrix of rates, waits, tunings and loads, and find the highest rate.

It starts IOCs of its own, on loopback, and changes nothing on the host. Results are saved after each cell.
Without a file it runs for about a minute.
"""

import shlex
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from rtloop.cli import INTERRUPTED
from rtloop.errors import UserError
from rtloop.lab.plan import CYCLICTEST_MODES, Plan, parse_cpu
from rtloop.lab.plan_file import find, read_plan, shipped_names
from rtloop.lab.progress import clock
from rtloop.lab.search import usual_trials
from rtloop.options import FILE, FOLDER, TEXT, TIME, Parsed, at_most_one, choice, json_option
from rtloop.quantities import format_rate
from rtloop.saving import check_distinct, force_option
from rtloop.terminal import print_json, printable

# Roughly what it takes to start and stop a cell, in seconds
_OVERHEAD = 1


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


@click.command(help=__doc__, epilog=f"FILE is a TOML file, or one of {', '.join(shipped_names())}.")
@click.argument("file", type=Parsed("FILE", str, shipped_names(), paths="file"), default="default")
@click.option("-o", "--output", type=FILE, help="For the results. By default the file's name with .json.")
@click.option("--resume", is_flag=True, help="Run only what the results still lack.")
@click.option("--name", type=TEXT, help="For this run in reports, such as the kernel under test.")
@click.option("--duration", type=TIME, help="For every cell and trial.")
@click.option("--cpu", type=Parsed("CPU", parse_cpu), help="The loop's CPU: a number, or last.")
@click.option("--cyclictest", type=choice(CYCLICTEST_MODES), help="On another CPU, later on the same, or not.")
@click.option("--top", type=FOLDER, help="Where rtloop is built. By default $RTLOOP.")
@click.option("--list", "only_list", is_flag=True, help="Print the cells and their time, and run nothing.")
@force_option
@json_option
def command(
    *,
    file: str,
    output: Path | None,
    resume: bool,
    name: str | None,
    duration: float | None,
    top: Path | None,
    only_list: bool,
    force: bool,
    as_json: bool,
    **settings: Any,
) -> int:
    at_most_one("--resume", "--force")
    path = find(file)
    plan = read_plan(path, duration)
    overrides = {key: value for key, value in settings.items() if value is not None}
    plan = replace(plan, name=name or plan.name, settings=replace(plan.settings, **overrides))
    if only_list:
        _list(plan, as_json)
        return 0

    from rtloop.lab.campaign import Campaign
    from rtloop.report import text
    from rtloop.report.sources import from_results

    output = output or Path(f"{path.stem}.json")
    check_distinct([output], [path], force=force)
    campaign = Campaign(plan, output, top, resume=resume, force=force)
    if name and name != campaign.results.name:
        print(printable(f'Renaming "{campaign.results.name}" to "{name}".'), file=sys.stderr)
        campaign.results.name = name
    print(_heading(replace(plan, name=campaign.results.name)), file=sys.stderr)
    campaign.run()
    sources = [from_results(campaign.results, output)]
    if as_json:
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
