"""The copy loop under hackbench: beside the stock chain, and untuned beside tuned, as drawn in hackbench.png."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bench.contenders import RATE, measure_loop
from bench.lineup import Lineup
from bench.results import Figures, Settings, Table, interleave
from harness.running import running_ioc
from harness.waiting import wait_until

SECONDS, REPEATS = 1, 5

OURS, STOCK = "rtloop, the default wait", "stock chain, sleep"

# The lines before loopCreate, and its options. Both loops sleep, so that only their placement differs.
SET_UPS = {
    "untuned": ("mcoreThreadRuleAdd plain OTHER * * .*", "realtime=off"),
    "tuned by rules": ('iocshLoad("$(TOP)/db/twoCores.iocsh", "RTLOOP=$(TOP)")', "realtime=required"),
}
COLUMNS = ("Response p50", "Response p99", "Response p99.9", "Missed %")
EDGES = np.geomspace(1, 2e4, 66)  # µs


@contextlib.contextmanager
def hackbench(seconds: float) -> Iterator[None]:
    """80 processes pass messages on every CPU. `timeout` ends them even if this process is killed."""
    command = ["timeout", "--signal=KILL", str(seconds + 10), "hackbench", "--groups=2", "--loops=100000000"]
    load = subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        yield
        if load.poll() is not None:
            raise RuntimeError(f"hackbench, from rt-tests, ended before the run did, with status {load.returncode}")
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(load.pid, signal.SIGKILL)
        load.wait()


def measure(name: str, seconds: float, counts: np.ndarray) -> Figures:
    """Adds the run's Response histogram to `counts`."""
    before, options = SET_UPS[name]
    script = f"""
        {before}
        loopCreate fb "rate={RATE} wait=sleep enable=1 timeout=10s {options}"
        loopAddIo fb daq sim "ao0=daq.ai0"
        loopLoadRecords fb $(P)
    """
    with running_ioc(script) as ioc, hackbench(seconds):
        loop = measure_loop(ioc, seconds)
        loop["Response max"] = ioc.get("Response:Max")
        # The whole histogram comes once a second, so the one at hand may be older than the run.
        updates = ioc.monitor("Response:HistFull")
        wait_until(lambda: len(updates) > 1, "the histogram")
        full = updates[-1].value
        edges = ioc.get("Response:HistFullX")[: len(full)]
        counts += np.histogram(np.clip(edges, EDGES[0], EDGES[-1]), EDGES, weights=full)[0]
    return {key: loop[key] for key in (*COLUMNS, "Response max", "CPU %")}


def draw(histograms: dict[str, np.ndarray], path: Path) -> None:
    figure = Figure(figsize=(7, 3.2), dpi=100, layout="constrained")
    axes = figure.subplots()
    for (name, counts), colour in zip(histograms.items(), ("tab:orange", "tab:blue"), strict=True):
        axes.stairs(counts, EDGES, fill=True, alpha=0.6, color=colour, label=name)
    axes.set(xscale="log", yscale="log", xlim=EDGES[[0, -1]], xlabel="Response, µs", ylabel="Cycles")
    axes.set_ylim(bottom=0.5)
    axes.set_title("The copy loop at 10 kHz under hackbench, I/O in memory", fontsize="medium")
    axes.legend()
    figure.savefig(path)


def beside_stock(settings: Settings) -> Table:
    with Lineup(settings.seconds, *COLUMNS) as lineup:
        contenders = {OURS: lineup.copy_loop(None), STOCK: lineup.stock_chain()}
        with hackbench(len(contenders) * settings.repeats * (settings.seconds + 2)):
            table = interleave(
                "The copy loop and the stock chain at 10 kHz under hackbench, in µs", contenders, settings
            )
    table.compare("Response p99: the default wait / stock chain", "Response p99", (OURS, STOCK), 1 / 3)
    return table


def run(settings: Settings) -> list[Table]:
    histograms = {name: np.zeros(len(EDGES) - 1) for name in SET_UPS}
    contenders = {name: lambda name=name: measure(name, settings.seconds, histograms[name]) for name in SET_UPS}
    table = interleave("The copy loop at 10 kHz under hackbench, wait=sleep, in µs", contenders, settings)
    draw(histograms, settings.folder / "hackbench.png")
    return [beside_stock(settings), table]
