"""Response and its tail with each wait, beside the bare loop with the same wait, and beside the stock chain."""

from bench.contenders import PERCENTILES
from bench.lineup import Lineup
from bench.results import Settings, Table, interleave

# A run has 10,000 cycles, so ten of them lie above its p99.9.
SECONDS, REPEATS = 1, 9

STOCK = "stock chain, sleep"
DEFAULT = "rtloop, hybrid"  # for a pinned loop on a timer
COLUMNS = [f"Response {name}" for name in PERCENTILES]


def share_of_allowance(ours: float, bare: float) -> float:
    return ours / (1.2 * bare + 0.2)


def run(settings: Settings) -> list[Table]:
    with Lineup(settings.seconds, *COLUMNS, "Missed %") as lineup:
        contenders = {}
        for wait in settings.waits:
            contenders[f"bare C, {wait}"] = lineup.bare_loop(wait)
            contenders[f"rtloop, {wait}"] = lineup.copy_loop(wait)
            if f"rtloop, {wait}" == DEFAULT:
                contenders[STOCK] = lineup.stock_chain()
        table = interleave("Response of the copy loop at 10 kHz, I/O in memory, in µs", contenders, settings)
    for wait in settings.waits:
        between = f"rtloop, {wait}", f"bare C, {wait}"
        for column in COLUMNS:
            table.compare(f"{column}, {wait}: rtloop / (1.2 bare C + 0.2 µs)", column, between, 1, share_of_allowance)
    if DEFAULT in contenders:
        table.compare("Response p99: the default wait / stock chain", "Response p99", (DEFAULT, STOCK), 1 / 3)
    return [table]
