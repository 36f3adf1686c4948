"""Reads /proc and /sys, or a copy of them."""

import contextlib
import gzip
import os
import re
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rtloop.errors import UserError
from rtloop.host.cpus import Cpus, from_list

CPU_FOLDER = "/sys/devices/system/cpu"
COMPACTS_LOCKED_PAGES = "/proc/sys/vm/compact_unevictable_allowed"
POLICIES = {0: "OTHER", 1: "FIFO", 2: "RR", 3: "BATCH", 5: "IDLE", 6: "DEADLINE"}
# What the kernel calls priority=90, a loop's default
DEFAULT_LOOP_PRIORITY = 89
_KERNEL_THREAD = 0x00200000


@dataclass(frozen=True)
class Thread:
    pid: int
    tid: int
    name: str
    policy: str
    priority: int
    cpus: Cpus
    in_kernel: bool

    @property
    def is_loop(self) -> bool:
        return self.name.startswith("loop-") and not self.in_kernel and self.tid != self.pid

    @property
    def irq(self) -> int | None:
        match = re.match(r"irq/(\d+)-", self.name)
        return int(match[1]) if match and self.in_kernel else None

    def __str__(self) -> str:
        return f"{self.name} ({self.tid})"


@dataclass(frozen=True)
class Irq:
    number: int
    names: tuple[str, ...]
    allowed: Cpus
    effective: Cpus
    movable: bool

    def __str__(self) -> str:
        return f"{self.number} ({', '.join(self.names)})"


def stat_fields(line: str) -> list[str]:
    """Splits a task's stat file so that the indices are those of proc(5). The name may hold anything."""
    head, _, tail = line.rpartition(") ")
    return ["", *head.split(" (", 1), *tail.split()]


class Host:
    def __init__(self, root: Path = Path("/")) -> None:
        self.root = root
        if not self.online:
            raise UserError(f"cannot read {self.path(CPU_FOLDER)}/online: this needs Linux's /proc and /sys")

    def path(self, name: str) -> Path:
        return self.root / name.lstrip("/")

    def read(self, name: str) -> str:
        """Empty if the file is absent or not ours to read."""
        try:
            return self.path(name).read_text(errors="replace").strip()
        except OSError:
            return ""

    def folders(self, name: str, pattern: str = r"\d+") -> list[str]:
        with contextlib.suppress(OSError):
            found = [entry.name for entry in os.scandir(self.path(name)) if entry.is_dir()]
            return sorted((entry for entry in found if re.fullmatch(pattern, entry)), key=lambda e: (len(e), e))
        return []

    def field(self, name: str, key: str) -> str:
        """From a file of `key: value` lines."""
        match = re.search(rf"^{re.escape(key)}[ \t]*:[ \t]*(.*)$", self.read(name), re.MULTILINE)
        return match[1] if match else ""

    def has_open(self, process: str, file: str) -> bool:
        """False too if the process's files are not ours to see."""
        with contextlib.suppress(OSError):
            for link in self.path(f"/proc/{process}/fd").iterdir():
                # One may be closed meanwhile.
                with contextlib.suppress(OSError):
                    if str(link.readlink()) == file:
                        return True
        return False

    def write(self, name: str, value: str) -> None:
        with os.fdopen(os.open(self.path(name), os.O_WRONLY | os.O_TRUNC), "wb", buffering=0) as file:
            file.write(f"{value}\n".encode())

    def set_scheduling(self, tid: int, policy: str, priority: int) -> None:
        if self.root != Path("/"):
            raise UserError(f"the threads under {self.root} are not this host's")
        os.sched_setscheduler(tid, getattr(os, f"SCHED_{policy}"), os.sched_param(priority))

    @cached_property
    def online(self) -> Cpus:
        return from_list(self.read(f"{CPU_FOLDER}/online"))

    @property
    def isolated(self) -> Cpus:
        """By isolcpus=, or by an isolated cpuset partition."""
        return from_list(f"{self.read(f'{CPU_FOLDER}/isolated')},{self.read('/sys/fs/cgroup/cpuset.cpus.isolated')}")

    def boot_option(self, name: str) -> str | None:
        options = dict(word.partition("=")[::2] for word in self.read("/proc/cmdline").partition(" -- ")[0].split())
        return options.get(name)

    def governor(self, cpu: int) -> str:
        return self.read(f"{CPU_FOLDER}/cpu{cpu}/cpufreq/scaling_governor")

    def siblings(self, cpu: int) -> Cpus:
        return from_list(self.read(f"{CPU_FOLDER}/cpu{cpu}/topology/thread_siblings_list")) - {cpu}

    def preemption(self) -> str:
        """One of rt, full, lazy, voluntary, none, and dynamic where the kernel does not show which is chosen."""
        version = self.read("/proc/sys/kernel/version").split()
        if self.read("/sys/kernel/realtime") == "1" or "PREEMPT_RT" in version or "RT" in version:
            return "rt"
        if chosen := re.search(r"\((\w+)\)", self.read("/sys/kernel/debug/sched/preempt")):
            return chosen[1]
        if "PREEMPT_DYNAMIC" in version and (option := self.boot_option("preempt")):
            return option
        if built := re.search(r"^CONFIG_PREEMPT(?:_(NONE|VOLUNTARY|LAZY))?=y", self._configuration(), re.MULTILINE):
            return (built[1] or "full").lower()
        return "dynamic" if "PREEMPT_DYNAMIC" in version else "full" if "PREEMPT" in version else "none"

    def _configuration(self) -> str:
        with contextlib.suppress(OSError, EOFError):
            return gzip.decompress(self.path("/proc/config.gz").read_bytes()).decode(errors="replace")
        return self.read(f"/boot/config-{self.read('/proc/sys/kernel/osrelease')}")

    def thread(self, pid: int, tid: int) -> Thread | None:
        folder = f"/proc/{pid}/task/{tid}"
        fields = stat_fields(self.read(f"{folder}/stat"))
        if len(fields) < 42 or fields[3] == "Z":
            return None
        cpus = from_list(self.field(f"{folder}/status", "Cpus_allowed_list")) & self.online
        policy = POLICIES.get(int(fields[41]), fields[41])
        return Thread(pid, tid, fields[2], policy, int(fields[40]), cpus, bool(int(fields[9]) & _KERNEL_THREAD))

    def threads_of(self, pid: int) -> list[Thread]:
        return [thread for tid in self.folders(f"/proc/{pid}/task") if (thread := self.thread(pid, int(tid)))]

    @cached_property
    def threads(self) -> list[Thread]:
        return [thread for pid in self.folders("/proc") for thread in self.threads_of(int(pid))]

    @cached_property
    def irqs(self) -> list[Irq]:
        """Those that have a handler."""
        irqs = []
        for number in self.folders("/proc/irq"):
            setting = f"/proc/irq/{number}/smp_affinity_list"
            names = self.folders(f"/proc/irq/{number}", ".*")
            if names and (allowed := from_list(self.read(setting))):
                effective = from_list(self.read(f"/proc/irq/{number}/effective_affinity_list")) or allowed
                movable = bool(self.path(setting).stat().st_mode & stat.S_IWUSR)
                irqs.append(Irq(int(number), tuple(names), allowed, effective, movable))
        return irqs

    def find_irqs(self, wanted: Sequence[str]) -> frozenset[int]:
        """By number, or by a handler's name."""
        numbers: set[int] = set()
        for word in wanted:
            found = {irq.number for irq in self.irqs if word == str(irq.number) or word in irq.names}
            if not found:
                raise UserError(f'no interrupt "{word}" has a handler. Accepted: a number or name in /proc/interrupts')
            numbers |= found
        return frozenset(numbers)

    def loop_priority(self, cpus: Cpus) -> int:
        """That of the lowest real-time loop on these CPUs, or else the default."""
        running = [t.priority for t in self.threads if t.is_loop and t.priority and t.cpus <= cpus]
        return min(running, default=DEFAULT_LOOP_PRIORITY)

    def describe(self, cpu: int) -> dict[str, str]:
        """What a result depends on."""
        return {
            "name": self.read("/proc/sys/kernel/hostname"),
            "processor": self.field("/proc/cpuinfo", "model name") or self.field("/proc/cpuinfo", "Model"),
            "cpus": self.read(f"{CPU_FOLDER}/online"),
            "kernel": self.read("/proc/sys/kernel/osrelease"),
            "preemption": self.preemption(),
            "boot_options": self.read("/proc/cmdline").partition(" -- ")[0],
            "governor": self.governor(cpu),
            "clock_source": self.read("/sys/devices/system/clocksource/clocksource0/current_clocksource"),
        }
