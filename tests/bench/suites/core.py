"""The medians of rtloop copying one of four inputs to an output, beside bare C, stock EPICS and cyclictest."""

import operator

from bench.contenders import cyclictest
from bench.lineup import Lineup
from bench.results import Settings, Table, Target, interleave

SECONDS, REPEATS = 0.2, 11

CLOCK, STOCK, CYCLICTEST = "one read", "stock chain, sleep", "cyclictest"
SLEEP, HYBRID = "rtloop, sleep", "rtloop, hybrid"


def add_exec_over_bare(table: Table, wait: str) -> None:
    """A loop that reads the cycle counter saves on its stamps, so it is also held against a bare loop that does."""
    reads = table.column(CLOCK, "Clock read")
    for bare in ("bare C", "bare C on the counter"):
        between = f"rtloop, {wait}", f"{bare}, {wait}"
        more = table.differences(*((name, "Exec p50") for name in between))
        values = list(map(operator.truediv, more, reads))
        table.targets.append(Target(f"Exec p50 over {bare}, {wait}, in clock reads", values, 2, between=between))


def add_hybrid_targets(table: Table) -> None:
    ratios = table.ratios((STOCK, "Exec p50"), (HYBRID, "Exec p50"))
    table.targets.append(Target(f"Exec p50: stock chain / {HYBRID}", ratios, 50, True, (STOCK, HYBRID)))
    table.compare("Response p50 over bare C, hybrid, µs", "Response p50", (HYBRID, "bare C, hybrid"), 0.3, operator.sub)
    ratios = table.ratios((CYCLICTEST, "Response mean"), (HYBRID, "Response p50"))
    table.targets.append(
        Target(f"cyclictest's mean / Response p50 of {HYBRID}", ratios, 20, True, (CYCLICTEST, HYBRID))
    )


def run(settings: Settings) -> list[Table]:
    with Lineup(settings.seconds, "Exec p50", "Exec p99", "Response p50", "Missed %") as lineup:
        contenders = {CLOCK: lineup.clock_read(), STOCK: lineup.stock_chain()}
        for wait in settings.waits:
            contenders[f"rtloop, {wait}"] = lineup.copy_loop(wait)
            contenders[f"bare C, {wait}"] = lineup.bare_loop(wait)
            contenders[f"bare C on the counter, {wait}"] = lineup.bare_loop(wait, variant="counter")
        if HYBRID in contenders:
            contenders[CYCLICTEST] = lambda: cyclictest(settings.seconds)
        table = interleave("The copy loop at 10 kHz, I/O in memory, in µs", contenders, settings)
    if SLEEP in contenders:
        ratios = table.ratios((STOCK, "Exec p50"), (SLEEP, "Exec p50"))
        table.targets.append(Target("Exec p50: stock chain / rtloop, both sleeping", ratios, 100, True, (STOCK, SLEEP)))
    for wait in settings.waits:
        add_exec_over_bare(table, wait)
    if HYBRID in contenders:
        add_hybrid_targets(table)
    return [table]
