"""Compare campaigns and cyclictest's files on one HTML page, export CSV, and test limits.

With --limit it exits with 1 if a figure is beyond a limit, a loop had a fault, or a campaign did not finish.
"""

import argparse
from dataclasses import asdict
from pathlib import Path

from rtloop.errors import UserError
from rtloop.measures.cyclictest import UNITS
from rtloop.measures.distribution import LOOP_MEASURES
from rtloop.quantities import argument
from rtloop.report import spreadsheet, text
from rtloop.report.limits import conclusion, judge, parse_limit
from rtloop.report.sources import holds_results, read_sources, select
from rtloop.saving import replace_file
from rtloop.terminal import add_json_option, print_json, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", type=Path, nargs="+", metavar="FILE", help="a campaign's results, or cyclictest's histogram or JSON"
    )
    page = parser.add_mutually_exclusive_group()
    page.add_argument("-o", "--output", type=Path, default=Path("report.html"), help="the page (default: %(default)s)")
    page.add_argument("--no-html", action="store_true", help="write no page")
    parser.add_argument("--title", default="Latency report", help="of the page")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="export a row for each measure of each cell")
    parser.add_argument("--bins-csv", type=Path, metavar="FILE", help="export the histograms")
    parser.add_argument(
        "--limit",
        type=argument(parse_limit),
        action="append",
        default=[],
        help="such as 100us for the longest Response, P99=50us, Exec:Max=5us, Missed=0 or Rate=20kHz; repeatable",
    )
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="WORD",
        help="keep the cells with this: tuned, ca, 1kHz; repeatable",
    )
    parser.add_argument(
        "--measure",
        type=str.capitalize,
        choices=LOOP_MEASURES,
        default="Response",
        help="for the summary and the pictures (default: %(default)s)",
    )
    parser.add_argument("--cyclictest-unit", choices=UNITS, help="of histogram files: ns if made with --nsecs")
    add_json_option(parser)


def run(options: argparse.Namespace) -> int:
    page = None if options.no_html else options.output
    outputs = [path for path in (page, options.csv, options.bins_csv) if path]
    for index, path in enumerate(outputs):
        if any(path.resolve() == other.resolve() for other in (*options.files, *outputs[:index])):
            raise UserError(f"{path} is named twice, and would be overwritten")
        # As after --csv *.json
        if holds_results(path):
            raise UserError(f"{path} looks like results, and would be overwritten: name another file to write")
    sources = select(read_sources(options.files, options.cyclictest_unit), options.only, options.measure)
    verdicts = judge(options.limit, sources)
    passed = all(verdict.passed for verdict in verdicts)
    if page:
        from rtloop.report.page import render

        lines = [x.value for x in options.limit if x.unit == "µs" and (x.measure or "Response") == options.measure]
        replace_file(page, render(sources, lines, verdicts, options.title))
    if options.csv:
        spreadsheet.write_figures(options.csv, sources)
    if options.bins_csv:
        spreadsheet.write_bins(options.bins_csv, sources)

    if options.json:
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
