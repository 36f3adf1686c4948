"""What each further `gain` block adds to Exec, from a chain of 1 to a chain of 64."""

from bench.lineup import Lineup
from bench.results import Settings, Table, Target, interleave

SECONDS, REPEATS = 0.2, 9

CLOCK = "one read"
LONG = 64


def run(settings: Settings) -> list[Table]:
    pairs = {wait: (f"{LONG} blocks, {wait}", f"1 block, {wait}") for wait in settings.waits}
    with Lineup(settings.seconds, "Exec p50", "Exec p99") as lineup:
        contenders = {CLOCK: lineup.clock_read()}
        for wait, (long, short) in pairs.items():
            contenders[short] = lineup.copy_loop(wait, gains=1)
            contenders[long] = lineup.copy_loop(wait, gains=LONG)
        table = interleave("A chain of gain blocks at 10 kHz, I/O in memory, in µs", contenders, settings)
    for wait, (long, short) in pairs.items():
        more = table.differences((long, "Exec p50"), (short, "Exec p50"))
        values = [time / (LONG - 1) / read for time, read in zip(more, table.column(CLOCK, "Clock read"), strict=True)]
        table.targets.append(
            Target(f"Each further block, {wait}, in clock reads", values, 1 / 3, between=(long, short))
        )
    return [table]
