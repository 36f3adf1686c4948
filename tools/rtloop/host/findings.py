"""What an audit looks at, and what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass

from rtloop.errors import UserError
from rtloop.host.cpus import Cpus, choose, to_list
from rtloop.host.system import Host, Thread

OK, ADVICE, WARNING = "ok", "advice", "warning"


@dataclass(frozen=True)
class Finding:
    check: str
    status: str
    found: str
    fix: str = ""


@dataclass(frozen=True)
class Subject:
    host: Host
    cpus: Cpus
    loops: Sequence[Thread] = ()
    # The processes whose limits count: the IOCs, or else this one
    processes: Sequence[str] = ("self",)
    # The interrupts of the loop's own devices
    own_irqs: frozenset[int] = frozenset()

    @property
    def listed(self) -> str:
        return to_list(self.cpus)

    @property
    def tune(self) -> str:
        return f"rtloop tune --cpu {self.listed}" + "".join(f" --irq {irq}" for irq in sorted(self.own_irqs))

    def ioc_holds(self, file: str) -> bool:
        return bool(self.loops) and any(self.host.has_open(process, file) for process in self.processes)


def find_subject(host: Host, cpu: str | None, pid: int | None, irqs: Sequence[str]) -> Subject:
    """Without a CPU, takes those of the running loops, or else the isolated ones, or else the last."""
    loops = [thread for thread in host.threads if thread.is_loop and pid in (None, thread.pid)]
    if pid is not None and not loops:
        exists = any(thread.pid == pid for thread in host.threads)
        raise UserError(f"process {pid} runs no loop" if exists else f"there is no process {pid}")
    if cpu is not None:
        cpus = choose(cpu, host.online)
        loops = [loop for loop in loops if pid is not None or loop.cpus & cpus]
    else:
        pinned = frozenset(min(loop.cpus) for loop in loops if len(loop.cpus) == 1)
        cpus = pinned or host.isolated or frozenset({max(host.online)})
    processes = [str(pid) for pid in sorted({loop.pid for loop in loops})]
    return Subject(host, cpus, loops, processes or ["self"], host.find_irqs(irqs))
