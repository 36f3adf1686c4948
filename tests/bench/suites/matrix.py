"""The whole step of a 256 by 256 float `matrix` block, beside OpenBLAS's sgemv on one thread."""

import json
import subprocess
import sys
from pathlib import Path

from bench.contenders import PRIORITY
from bench.results import Figures, Settings, Table
from harness import build

SECONDS = 0.5
SIDE = 256
OPENBLAS = Path(sys.prefix, "lib/libopenblas.so.0")
BLOCK, LAYOUTS = "matrix block", ("sgemv, by rows", "sgemv, by columns")


def measure(wait: str, seconds: float) -> dict[str, Figures]:
    """One process, in which the contenders take turns. A new one gets other pages, which moves all the figures."""
    command = ["taskset", "--cpu-list", build.LOOP_CPU, "chrt", "--fifo", PRIORITY]
    command += [build.built("kernels", "matrixBench"), OPENBLAS, SIDE, seconds, wait]
    result = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True, timeout=4 * seconds + 60)
    return json.loads(result.stdout)


def run(settings: Settings) -> list[Table]:
    table = Table(f"A {SIDE} by {SIDE} float matrix times a vector, once a tick at 10 kHz, in µs", {})
    waits = [wait for wait in ("spin", "sleep") if wait in settings.waits]
    print(f"{table.title}: {settings.repeats} repeats", flush=True)
    for _ in range(settings.repeats):
        for wait in waits:
            for name, figures in measure(wait, settings.seconds).items():
                table.runs.setdefault(f"{name}, {wait}", []).append(figures)
    for wait in waits:
        for layout in LAYOUTS:
            table.compare(f"p50: {BLOCK} / {layout}, {wait}", "p50", (f"{BLOCK}, {wait}", f"{layout}, {wait}"), 1)
    return [table]
