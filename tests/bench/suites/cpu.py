"""The CPU time of a whole IOC whose loop sleeps, and of its loop thread alone, beside the bare loop."""

from bench.lineup import Lineup
from bench.results import Contender, Figures, Settings, Table, interleave

# A whole second, so that a run holds its share of what is published once a second.
SECONDS, REPEATS = 1, 5

KILOHERTZ = (1, 2, 5, 10)
PER_CYCLE = "Thread CPU per cycle"


def with_shares(measure: Contender, rate: float) -> Contender:
    def figures() -> Figures:
        run = measure()
        thread = run.pop("Thread CPU %")
        cycles = rate * (1 - run["Missed %"] / 100)
        return run | {"Other threads %": max(run["CPU %"] - thread, 0), PER_CYCLE: 1e4 * thread / cycles}

    return figures


def run(settings: Settings) -> list[Table]:
    pairs = {rate: (f"rtloop, {rate} kHz", f"bare C, {rate} kHz") for rate in KILOHERTZ}
    with Lineup(settings.seconds, "Response p50", "Missed %", "Thread CPU %") as lineup:
        contenders = {}
        for rate, (ours, bare) in pairs.items():
            contenders[bare] = with_shares(lineup.bare_loop("sleep", 1e3 * rate), 1e3 * rate)
            contenders[ours] = with_shares(lineup.copy_loop("sleep", 1e3 * rate), 1e3 * rate)
        table = interleave("CPU time of the copy loop with wait=sleep, I/O in memory, in µs", contenders, settings)
    for rate, between in pairs.items():
        table.compare(f"CPU at {rate} kHz: whole IOC / bare C", "CPU %", between, None)
    for rate, between in pairs.items():
        table.compare(f"{PER_CYCLE} at {rate} kHz, sleep included: rtloop / bare C", PER_CYCLE, between, None)
    return [table]
