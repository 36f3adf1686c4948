"""Draw a running loop's histograms as a PNG.

The picture holds everything since the loop's last Reset: a histogram and a tail plot, on logarithmic axes.
"""

import argparse
from datetime import datetime
from pathlib import Path

from rtloop.errors import UserError
from rtloop.measures.distribution import HEADINGS, LOOP_MEASURES
from rtloop.quantities import format_figure
from rtloop.saving import PICTURE_SUFFIXES, check_destination, replace_file
from rtloop.terminal import add_json_option, print_json, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prefix", help="of the PVs, such as DEMO:")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("latency.png"), help="a .png, .svg or .pdf (default: %(default)s)"
    )
    parser.add_argument(
        "-m",
        "--measure",
        action="append",
        help=f"such as Delay, or a sampler's Total; repeatable (default: {', '.join(LOOP_MEASURES)})",
    )
    parser.add_argument("--title", help="(default: the prefix and the time)")
    add_json_option(parser)


def run(options: argparse.Namespace) -> int:
    check_destination(options.output, PICTURE_SUFFIXES)
    image_format = options.output.suffix.lower().lstrip(".")

    from rtloop.channels import Channels
    from rtloop.measures.live import Watcher

    measures = list(dict.fromkeys(options.measure or LOOP_MEASURES))
    watcher = Watcher(Channels(options.prefix), measures)
    watcher.wait_for_histogram(1.5)
    watcher.settle()
    found, moment = watcher.distributions(), datetime.fromtimestamp(watcher.time)
    watcher.close()
    if not found:
        raise UserError(f"there is nothing to draw: {options.prefix}{measures[0]}:Count is 0, or in alarm")

    from rtloop.measures.figures import Series, draw

    series = []
    for name, values in found.items():
        figures = values.statistics()
        summary = ", ".join(
            f"{word} {format_figure(figures[key])}" for word, key in (("median", "P50"), ("99%", "P99"), ("max", "Max"))
        )
        series.append(Series(f"{name}: {summary} µs", values, measures.index(name)))
    cycles = max(values.count for values in found.values())
    title = options.title or f"{options.prefix}  {cycles:,} cycles, {moment:%Y-%m-%d %H:%M:%S}"
    replace_file(options.output, draw(series, image_format, title))

    if options.json:
        results = {name: {"Count": d.count, **d.statistics()} if (d := found.get(name)) else None for name in measures}
        print_json("plot", output=str(options.output), measures=results)
        return 0
    rows = [[name, str(d.count), *map(format_figure, d.statistics().values())] for name, d in found.items()]
    print(*table([["µs", "Count", *HEADINGS], *rows]), sep="\n")
    if absent := [name for name in measures if name not in found]:
        print(f"Left out, for having no values: {', '.join(absent)}.")
    print(f"Wrote {options.output}.")
    return 0
