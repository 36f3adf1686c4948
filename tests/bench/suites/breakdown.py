"""Where the copy loop's Exec goes: the same loop, built up a part at a time. No profiler resolves 100 ns."""

from bench.lineup import Lineup, loop_line
from bench.results import Settings, Table, interleave

SECONDS, REPEATS = 0.2, 15

PARTS = {
    "one const block, no device": "loopAddBlock fb one const",
    "a device without channels": 'loopAddIo fb daq sim "inputs=0 outputs=0"',
    "with 4 inputs": 'loopAddIo fb daq sim "outputs=0"',
    "with outputs too: the copy loop": 'loopAddIo fb daq sim "ao0=daq.ai0"',
}


def parts_with(wait: str, settings: Settings) -> Table:
    with Lineup(settings.seconds, "Exec p50") as lineup:
        contenders = {"bare C on the counter": lineup.bare_loop(wait, variant="counter")}
        for name, node in PARTS.items():
            contenders[name] = lineup.turn_of(
                lineup.paused_ioc(f"{loop_line(wait)}\n{node}\nloopLoadRecords fb $(P)\n")
            )
        return interleave(f"The copy loop's parts at 10 kHz, wait={wait}, I/O in memory, in µs", contenders, settings)


def run(settings: Settings) -> list[Table]:
    return [parts_with(wait, settings) for wait in settings.waits if wait != "spin"]
