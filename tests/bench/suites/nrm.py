"""What the reflective memory sustains on veth links: two slaves at 10 kHz, jumbo frames, and 16 slaves."""

from bench.results import Figures, Settings, Table, Target, interleave
from bench.stations import RATE, echo, network, require_lan
from harness import build
from harness.lan import Lan

MANY = 16
BULK_RATE, BULK_BYTES = 7000, 8700
ORDINARY = -1
ECHOES, TWO, BULK = "2 bare echoes", "master, 2 slaves", "master, 1 slave, jumbo frames"
CROWD = f"master, {MANY} slaves, highest rate"


def highest_rate(lan: Lan, seconds: float) -> Figures:
    """The slaves are ordinary threads on every core. A rate holds if 95% of the answers come in their cycle."""
    best: Figures = dict.fromkeys(
        ("RoundTrip p50", "RoundTrip p99", "Cycles/s", "Answered in their cycle %", "CPU %"), 0
    )
    for rate in (1000, 2000, 3000, 4000, 5000, 7000, RATE):
        figures = network(lan, seconds, rate, [ORDINARY] * MANY)
        if figures["Answered in their cycle %"] < 95:
            break
        best = figures
    return best


def run(settings: Settings) -> list[Table]:
    require_lan()
    seconds, cpu = settings.seconds, build.LOOP_CPU
    # A broadcast costs the bridge a copy for each port, so each network has only the links that it uses.
    with Lan(2, mtu=9000) as pair, Lan(3) as three, Lan(1 + MANY) as many:
        contenders = {
            ECHOES: lambda: echo(three, seconds, 2),
            TWO: lambda: network(three, seconds, RATE, [cpu] * 2),
            BULK: lambda: network(pair, seconds, BULK_RATE, [cpu], BULK_BYTES),
            CROWD: lambda: highest_rate(many, seconds / 2),
        }
        table = interleave("Reflective memory on veth, not on Ethernet hardware; times in µs", contenders, settings)
    table.targets = [
        Target(
            "2 slaves at 10 kHz: answered in their cycle, %", table.column(TWO, "Answered in their cycle %"), 99, True
        ),
        Target("Jumbo frames: MB/s read by the slave", table.column(BULK, "MB/s read by the slave"), 45, True),
        Target(
            f"{MANY} slaves: cycles per second, of the 1,000 tried first", table.column(CROWD, "Cycles/s"), 950, True
        ),
    ]
    return [table]
