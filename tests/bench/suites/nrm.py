"""The reflective memory on veth links and a bridge, beside a bare packet-socket echo on the same links.

Every real-time thread is on the last CPU, so the host keeps a core whatever the load.
"""

import json
import subprocess
from collections.abc import Sequence

from bench.results import Figures, Settings, Table, Target, interleave
from harness import build
from harness.lan import Lan, why_no_lan

RATE = 10_000
MANY = 16
BULK_RATE, BULK_BYTES = 7000, 8700
ORDINARY = -1
ECHO, ECHOES = "bare echo", "2 bare echoes"
ONE, TWO, BULK = "master, 1 slave", "master, 2 slaves", "master, 1 slave, jumbo frames"
CROWD = f"master, {MANY} slaves, highest rate"


def start(lan: Lan, cpu: int, seconds: float, *arguments: object) -> subprocess.Popen[str]:
    command = [*lan.enter, build.built("nrm", "nrmBench"), *map(str, (cpu, seconds, *arguments))]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def await_ready(*processes: subprocess.Popen[str]) -> None:
    if not all(process.stdout and process.stdout.readline() == "ready\n" for process in processes):
        raise RuntimeError("a station did not start")


def figures_of(output: str, rate: float, slaves: int) -> Figures:
    """A tick without a broadcast counts as unanswered."""
    master = json.loads(output)
    return {
        "RoundTrip p50": master["p50"],
        "RoundTrip p99": master["p99"],
        "Cycles/s": master["rate"],
        "Answered in their cycle %": 100 * (master["answers"] - master["late"]) / (rate * slaves),
    }


def echo(lan: Lan, seconds: float, count: int) -> Figures:
    """What the host allows a program that does nothing else, placed as the master and its slaves are."""
    # The mean of the frames of a master and a slave with one value each.
    frame_bytes = 128
    far_ends = [start(lan, build.LOOP_CPU, seconds, "echo", f"eth{n}") for n in range(1, 1 + count)]
    try:
        await_ready(*far_ends)
        output = start(lan, build.LOOP_CPU, seconds, "ping", "eth0", RATE, frame_bytes, count).communicate()[0]
    finally:
        for far_end in far_ends:
            far_end.kill()
            far_end.communicate()
    return figures_of(output, RATE, count)


def network(lan: Lan, seconds: float, rate: float, slave_cpus: Sequence[int], bulk: int = 0) -> Figures:
    """Every station writes 8 bytes. With `bulk`, the master writes that many each cycle, and the slaves read them."""
    slaves = [
        start(lan, cpu, seconds, "station", f"role=slave interface=eth{n} owns={n << 14}:8", n << 14, 8, bulk)
        for n, cpu in enumerate(slave_cpus, 1)
    ]
    await_ready(*slaves)
    options = f"role=master interface=eth0 rate={rate} timeout=300ms"
    output = start(lan, build.LOOP_CPU, seconds, "station", options, 0, bulk or 8, 0).communicate()[0]
    delivered = [json.loads(slave.communicate()[0])["delivered"] for slave in slaves]
    return figures_of(output, rate, len(slaves)) | ({"MB/s read by the slave": min(delivered) / 1e6} if bulk else {})


def highest_rate(lan: Lan, seconds: float) -> Figures:
    """The slaves are ordinary threads on every core. A rate holds if 95% of the answers come in their cycle."""
    best: Figures = {"RoundTrip p50": 0, "RoundTrip p99": 0, "Cycles/s": 0, "Answered in their cycle %": 0}
    for rate in (1000, 2000, 3000, 4000, 5000, 7000, RATE):
        figures = network(lan, seconds, rate, [ORDINARY] * MANY)
        if figures["Answered in their cycle %"] < 95:
            break
        best = figures
    return best


def run(settings: Settings) -> list[Table]:
    if reason := why_no_lan():
        raise SystemExit(f"The suite nrm {reason}.")
    seconds, cpu = settings.seconds, build.LOOP_CPU
    # A broadcast costs the bridge a copy for each port, so each network has only the links that it uses.
    with Lan(2, mtu=9000) as pair, Lan(3) as three, Lan(1 + MANY) as many:
        contenders = {
            ECHO: lambda: echo(pair, seconds, 1),
            ONE: lambda: network(pair, seconds, RATE, [cpu]),
            ECHOES: lambda: echo(three, seconds, 2),
            TWO: lambda: network(three, seconds, RATE, [cpu] * 2),
            BULK: lambda: network(pair, seconds, BULK_RATE, [cpu], BULK_BYTES),
            CROWD: lambda: highest_rate(many, seconds / 2),
        }
        table = interleave("Reflective memory on veth, not on Ethernet hardware; times in µs", contenders, settings)
    table.targets = [
        Target(
            "RoundTrip p50: 1 slave / bare echo", table.ratios((ONE, "RoundTrip p50"), (ECHO, "RoundTrip p50")), 1.3
        ),
        Target(
            "2 slaves at 10 kHz: answered in their cycle, %", table.column(TWO, "Answered in their cycle %"), 99, True
        ),
        Target("Jumbo frames: MB/s read by the slave", table.column(BULK, "MB/s read by the slave"), 45, True),
        Target(
            f"{MANY} slaves: cycles per second, of the 1,000 tried first", table.column(CROWD, "Cycles/s"), 950, True
        ),
    ]
    return [table]
