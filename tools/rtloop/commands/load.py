"""Load an IOC with bursts of writes to thousands of monitored records, for a bounded time.

First write the records with --database, and have the IOC load them with dbLoadRecords("FILE", "P=PREFIX").
It writes only to the records PREFIXLoad0, PREFIXLoad1 and so on.
"""

import sys
import time
from pathlib import Path

import click

from rtloop.errors import UserError
from rtloop.lab.database import MARK, PERIOD, RECORDS
from rtloop.lab.database import database as records_text
from rtloop.options import FILE, TIME, count, json_option
from rtloop.quantities import format_time
from rtloop.saving import force_option, marked, replace_file
from rtloop.terminal import print_json


@click.command(help=__doc__)
@click.argument("prefix", required=False)
@click.option("--database", type=FILE, help="Write the records to this file, and exit.")
@click.option("--records", type=count(), default=RECORDS, show_default=True)
@click.option("--period", type=TIME, default=f"{PERIOD:g}s", show_default=True, help="Between bursts.")
@click.option("--duration", type=TIME, default="1min", show_default=True)
@force_option
@json_option
def command(
    *,
    prefix: str | None,
    database: Path | None,
    records: int,
    period: float,
    duration: float,
    force: bool,
    as_json: bool,
) -> int:
    if (prefix is None) == (database is None):
        raise UserError("give either the prefix of the records to write to, or --database FILE")
    if database:
        replace_file(database, records_text(records), force=force, own=marked(rb"\A.*" + MARK.encode()))
        if as_json:
            print_json("load", database=str(database), records=records)
        else:
            print(f'Wrote {records} records. In st.cmd: dbLoadRecords("{database}", "P=PREFIX")')
        return 0

    from rtloop.lab.bursts import Bursts

    with Bursts(prefix or "", records, period) as bursts:
        every, total = format_time(period), format_time(duration)
        print(f"Writing {records} records every {every}, for {total}.", file=sys.stderr)
        end = time.monotonic() + duration
        while True:
            time.sleep(max(min(bursts.poll(), end - time.monotonic()), 0))
            if time.monotonic() >= end:
                break
        totals = bursts.finish()
    if as_json:
        print_json("load", records=records, **totals)
    else:
        print(
            f"{totals['bursts']} bursts, {totals['writes']} writes, {totals['updates']} monitor updates. "
            f"The longest burst took {totals['longest_burst_s'] * 1000:.0f} ms."
        )
    return 0
