"""Response and its tail with each wait, beside the bare loop with the same wait, and beside the stock chain.

A second bare loop is held to the same allowance. It shows how much of a tail's ratio is the host's doing.
"""

import itertools

from bench.contenders import PERCENTILES
from bench.lineup import Lineup
from bench.results import Settings, Table, interleave

# Five cycles of a run lie above its p99.9. The host's moods move a tail more than chance does, so runs are short.
SECONDS, REPEATS = 0.5, 15

STOCK = "stock chain, sleep"
DEFAULT = "rtloop, hybrid"  # for a pinned loop on a timer
LIMITS = {"rtloop": 1, "bare C again": None}
COLUMNS = [f"Response {name}" for name in PERCENTILES]


def share_of_allowance(ours: float, bare: float) -> float:
    return ours / (1.2 * bare + 0.2)


def run(settings: Settings) -> list[Table]:
    with Lineup(settings.seconds, *COLUMNS, "Missed %") as lineup:
        contenders = {}
        for wait in settings.waits:
            contenders[f"bare C, {wait}"] = lineup.bare_loop(wait)
            contenders[f"rtloop, {wait}"] = lineup.copy_loop(wait)
            contenders[f"bare C again, {wait}"] = lineup.bare_loop(wait)
            if f"rtloop, {wait}" == DEFAULT:
                contenders[STOCK] = lineup.stock_chain()
        table = interleave("Response of the copy loop at 10 kHz, I/O in memory, in µs", contenders, settings)
    for (name, limit), wait, column in itertools.product(LIMITS.items(), settings.waits, COLUMNS):
        between = f"{name}, {wait}", f"bare C, {wait}"
        table.compare(f"{column}, {wait}: {name} / (1.2 bare C + 0.2 µs)", column, between, limit, share_of_allowance)
    if DEFAULT in contenders:
        table.compare("Response p99: the default wait / stock chain", "Response p99", (DEFAULT, STOCK), 1 / 3)
    return [table]
