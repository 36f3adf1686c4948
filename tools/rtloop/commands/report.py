"""Compare latency measurements on one HTML page, export CSV, and test limits.

FILES are a campaign's results, or the output of cyclictest, rtla timerlat hist or oslat.
With --limit it exits with 1 if a figure is beyond a limit, a loop had a fault, or a campaign did not finish.
"""

from dataclasses import asdict
from pathlib import Path

import click

from rtloop.measures.benchmarks import UNITS
from rtloop.measures.distribution import LOOP_MEASURES
from rtloop.options import FILE, TEXT, Parsed, at_most_one, choice, json_option
from rtloop.report import spreadsheet, text
from rtloop.report.limits import Limit, conclusion, judge, parse_limit
from rtloop.report.sources import read_sources, select
from rtloop.saving import check_destination, check_distinct, force_option, marked, replace_file
from rtloop.terminal import print_json, printable

# The first release's pages have no generator, and are known by their style.
_own_page = marked(rb'<meta name="generator" content="rtloop report"|<style>body \{[^}]*82rem;[^}]*color: #1c2127;')


@click.command(help=__doc__)
@click.argument("files", type=FILE, nargs=-1, required=True)
@click.option("-o", "--output", type=FILE, default="report.html", show_default=True, help="The page.")
@click.option("--no-html", is_flag=True, help="Write no page.")
@click.option("--title", type=TEXT, default="Latency report", help="Of the page.")
@click.option("--csv", type=FILE, help="Export a row for each measure of each cell.")
@click.option("--bins-csv", type=FILE, help="Export the histograms.")
@click.option(
    "--limit",
    type=Parsed("LIMIT", parse_limit),
    multiple=True,
    help="Such as 100us for the longest Response, P99=50us, Exec:Max=5us, Missed=0 or Rate=20kHz. Repeatable.",
)
@click.option("--only", type=TEXT, multiple=True, help="Keep the cells with this: tuned, ca, 1kHz. Repeatable.")
@click.option(
    "--measure",
    type=choice(LOOP_MEASURES),
    default="Response",
    show_default=True,
    help="For the summary and the pictures.",
)
@click.option("--cyclictest-unit", type=choice(UNITS), help="Of histogram files: ns if made with --nsecs.")
@force_option
@json_option
def command(
    files: tuple[Path, ...],
    output: Path,
    no_html: bool,
    title: str,
    csv: Path | None,
    bins_csv: Path | None,
    limit: tuple[Limit, ...],
    only: tuple[str, ...],
    measure: str,
    cyclictest_unit: str | None,
    force: bool,
    as_json: bool,
) -> int:
    at_most_one("--output", "--no-html")
    page = None if no_html else output
    outputs = [path for path in (page, csv, bins_csv) if path]
    check_distinct(outputs, files, force=force)
    for path in outputs:
        check_destination(path, force=force, own=_own_page if path is page else spreadsheet.own)
    sources = select(read_sources(files, cyclictest_unit), only, measure)
    verdicts = judge(limit, sources)
    passed = all(verdict.passed for verdict in verdicts)
    if page:
        from rtloop.report.page import render

        replace_file(page, render(sources, limit, verdicts, title), force=force, own=_own_page)
    if csv:
        spreadsheet.write_figures(csv, sources, force)
    if bins_csv:
        spreadsheet.write_bins(bins_csv, sources, force)

    if as_json:
        checks = {"passed": passed if verdicts else None, "checks": list(map(asdict, verdicts))}
        print_json("report", sources=[source.to_json() for source in sources], **checks)
        return 0 if passed else 1
    print(*text.lines(sources), sep="\n")
    if outputs:
        print(f"Wrote {', '.join(map(str, outputs))}.")
    for verdict in verdicts:
        if not verdict.passed:
            print(printable(f"Fails {verdict.limit}: {verdict.source}, {verdict.entry}: {verdict.found}"))
    if verdicts:
        print(conclusion(verdicts))
    return 0 if passed else 1
