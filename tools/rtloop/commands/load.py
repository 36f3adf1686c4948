"""Load an IOC with bursts of writes to thousands of monitored records, for a bounded time.

First write the records with --database, and have the IOC load them with dbLoadRecords("FILE", "P=PREFIX").
It writes only to the records PREFIXLoad0, PREFIXLoad1 and so on.
"""

import argparse
import sys
import time
from pathlib import Path

from rtloop.errors import UserError
from rtloop.lab.database import MARK, PERIOD, RECORDS, database
from rtloop.quantities import argument, format_time, parse_count, parse_time
from rtloop.saving import replace_file
from rtloop.terminal import add_json_option, print_json
from rtloop.textfiles import read_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prefix", nargs="?", help="of the load's records")
    parser.add_argument("--database", type=Path, metavar="FILE", help="write the records to this file, and exit")
    parser.add_argument(
        "--records", type=argument(parse_count), default=RECORDS, metavar="N", help="(default: %(default)s)"
    )
    times = argument(parse_time)
    parser.add_argument(
        "--period", type=times, default=f"{PERIOD:g}s", metavar="TIME", help="between bursts (default: %(default)s)"
    )
    parser.add_argument("--duration", type=times, default="1min", metavar="TIME", help="(default: %(default)s)")
    add_json_option(parser)


def run(options: argparse.Namespace) -> int:
    if (options.prefix is None) == (options.database is None):
        raise UserError("give either the prefix of the records to write to, or --database FILE")
    if options.database:
        if options.database.is_file() and (text := read_text(options.database)) and MARK not in text.partition("\n")[0]:
            raise UserError(f"{options.database} is not from rtloop load, and would be overwritten: name a new file")
        replace_file(options.database, database(options.records))
        if options.json:
            print_json("load", database=str(options.database), records=options.records)
        else:
            print(f'Wrote {options.records} records. In st.cmd: dbLoadRecords("{options.database}", "P=PREFIX")')
        return 0

    from rtloop.lab.bursts import Bursts

    with Bursts(options.prefix, options.records, options.period) as bursts:
        every, total = format_time(options.period), format_time(options.duration)
        print(f"Writing {options.records} records every {every}, for {total}.", file=sys.stderr)
        end = time.monotonic() + options.duration
        while True:
            time.sleep(max(min(bursts.poll(), end - time.monotonic()), 0))
            if time.monotonic() >= end:
                break
        totals = bursts.finish()
    if options.json:
        print_json("load", records=options.records, **totals)
    else:
        print(
            f"{totals['bursts']} bursts, {totals['writes']} writes, {totals['updates']} monitor updates. "
            f"The longest burst took {totals['longest_burst_s'] * 1000:.0f} ms."
        )
    return 0
