"""Plans the changes that give loops a core, makes them, and takes them back."""

import json
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from rtloop.documents import validate
from rtloop.errors import UserError
from rtloop.host.cpus import Cpus, from_mask, to_list, to_mask
from rtloop.host.system import COMPACTS_LOCKED_PAGES, CPU_FOLDER, Host, Thread
from rtloop.saving import marked, replace_file
from rtloop.textfiles import check_format, parse_json, read_text

STATE_FORMAT, STATE_VERSION = "rtloop-tune-state", 1
_DEFAULT_AFFINITY = "/proc/irq/default_smp_affinity"
# Where the kernel starts every interrupt thread
_USUAL_IRQ_PRIORITY = 50
# --undo runs as root, so its state file must not be able to name any other file.
_TARGETS = re.compile(
    rf"/proc/irq/\d+/smp_affinity_list|{_DEFAULT_AFFINITY}|{CPU_FOLDER}/cpu\d+/cpufreq/scaling_governor|\d+ irq/.*"
    rf"|{COMPACTS_LOCKED_PAGES}"
)
_SCHEDULING = re.compile(r"\w+ [0-9]{1,2}")


@dataclass(frozen=True)
class Change:
    # A file, or a thread's id and name
    target: str
    old: str
    new: str
    reason: str
    error: str = ""

    @property
    def is_thread(self) -> bool:
        return not self.target.startswith("/")

    @property
    def command(self) -> str:
        if self.is_thread:
            policy, priority = self.new.split()
            return f"chrt --{policy.lower()} --pid {priority} {self.target.split()[0]}"
        return f"echo {self.new} > {self.target}"


@dataclass(frozen=True)
class _State:
    boot: str
    changes: list[Change]


def plan(host: Host, cpus: Cpus, own_irqs: frozenset[int], own_priority: int) -> tuple[list[Change], list[str]]:
    """Returns the changes, and notes on what they cannot do."""
    siblings = frozenset().union(*map(host.siblings, cpus))
    rest = host.online - cpus - host.isolated - siblings or host.online - cpus
    if not rest:
        raise UserError(f"CPU {to_list(cpus)} is all that this host has: leave one for its interrupts")
    loop_priority = host.loop_priority(cpus)
    if own_irqs and own_priority <= loop_priority:
        raise UserError(f"--irq-priority {own_priority} is not above the loop's {loop_priority}")
    changes, notes, staying = [], [], set()

    for irq in host.irqs:
        own = irq.number in own_irqs
        if irq.allowed <= cpus if own else not irq.allowed & cpus:
            continue
        if irq.movable:
            wanted = cpus if own else irq.allowed & rest or rest
            reason = f"IRQ {irq} {'joins' if own else 'leaves'} the loop"
            changes.append(
                Change(f"/proc/irq/{irq.number}/smp_affinity_list", to_list(irq.allowed), to_list(wanted), reason)
            )
        elif own or irq.effective & cpus:
            staying.add(irq.number)
            notes.append(f"the kernel does not let IRQ {irq} move")
    if (default := from_mask(host.read(_DEFAULT_AFFINITY))) & cpus:
        reason = "interrupts that are set up later stay away"
        changes.append(Change(_DEFAULT_AFFINITY, host.read(_DEFAULT_AFFINITY), to_mask(default & rest or rest), reason))

    threads = [thread for thread in host.threads if thread.irq is not None]
    for thread in threads:
        if thread.irq in own_irqs and (thread.policy, thread.priority) != ("FIFO", own_priority):
            changes.append(_reschedule(thread, own_priority, "runs before the loop that waits for it"))
        elif thread.irq in staying - own_irqs and thread.priority >= loop_priority:
            changes.append(
                _reschedule(thread, max(1, min(_USUAL_IRQ_PRIORITY, loop_priority - 1)), "yields to the loop")
            )
    for number in sorted(own_irqs.difference(thread.irq for thread in threads)):
        notes.append(f"IRQ {number} has no thread whose priority could be raised")

    for cpu in sorted(cpus):
        folder = f"{CPU_FOLDER}/cpu{cpu}/cpufreq"
        if host.governor(cpu) in ("", "performance"):
            continue
        if "performance" in host.read(f"{folder}/scaling_available_governors").split():
            reason = f"CPU {cpu} keeps its highest clock"
            changes.append(Change(f"{folder}/scaling_governor", host.governor(cpu), "performance", reason))
        else:
            notes.append(f"CPU {cpu} has no performance governor: try modprobe cpufreq_performance")
    if host.read(COMPACTS_LOCKED_PAGES) == "1":
        changes.append(Change(COMPACTS_LOCKED_PAGES, "1", "0", "compaction leaves locked pages alone"))
    if any(thread.name == "irqbalance" for thread in host.threads):
        notes.append("irqbalance runs, and will move interrupts again: stop it first")
    return changes, notes


def _reschedule(thread: Thread, priority: int, reason: str) -> Change:
    old = f"{thread.policy} {thread.priority}"
    return Change(f"{thread.tid} {thread.name}", old, f"FIFO {priority}", f"{thread.name} {reason}")


def _make(host: Host, change: Change) -> Change:
    try:
        if change.is_thread:
            policy, priority = change.new.split()
            host.set_scheduling(int(change.target.split()[0]), policy, int(priority))
        else:
            host.write(change.target, change.new)
    except OSError as error:
        return replace(change, error=error.strerror or str(error))
    return change


def _still_exists(host: Host, change: Change) -> bool:
    if not change.is_thread:
        return host.path(change.target).exists()
    tid, name = change.target.split(" ", 1)
    thread = host.thread(int(tid), int(tid))
    return thread is not None and thread.name == name


def _boot(host: Host) -> str:
    return host.read("/proc/sys/kernel/random/boot_id")


def _load(host: Host, state: Path) -> list[Change]:
    """What was saved before a reboot is void, since the reboot has undone it."""
    if not state.exists():
        return []
    document = parse_json(read_text(state), state)
    check_format(document, state, STATE_FORMAT, STATE_VERSION)
    saved = validate(_State, document, f"{state} is damaged")
    for change in saved.changes:
        if not _TARGETS.fullmatch(change.target):
            raise UserError(f"{state} is damaged: it lists {change.target!r}, which tune does not change")
        if change.is_thread and not _SCHEDULING.fullmatch(change.old):
            raise UserError(f"{state} is damaged: {change.target!r} had {change.old!r}. Accepted: such as FIFO 50")
    return saved.changes if saved.boot == _boot(host) else []


def _save(host: Host, state: Path, changes: list[Change]) -> None:
    if changes:
        fields = {"format": STATE_FORMAT, "version": STATE_VERSION, "boot": _boot(host)}
        replace_file(
            state,
            json.dumps({**fields, "changes": [asdict(change) for change in changes]}, indent=2),
            own=marked(STATE_FORMAT.encode()),
        )
    else:
        state.unlink(missing_ok=True)


def apply(host: Host, changes: list[Change], state: Path) -> list[Change]:
    """Saves the old values before it writes. After several runs, the oldest are the ones kept."""
    earlier = _load(host, state)

    def with_earlier(changes: list[Change]) -> list[Change]:
        return earlier + [c for c in changes if not c.error and all(c.target != e.target for e in earlier)]

    _save(host, state, with_earlier(changes))
    made = [_make(host, change) for change in changes]
    _save(host, state, with_earlier(made))
    return made


def undo(host: Host, state: Path) -> list[Change]:
    """Keeps in the state file what it could not restore."""
    saved = _load(host, state)
    if not saved:
        raise UserError(f"nothing to undo: {state} holds no changes made since the last boot")
    present = [change for change in reversed(saved) if _still_exists(host, change)]
    made = [_make(host, Change(change.target, change.new, change.old, "as it was")) for change in present]
    _save(host, state, [change for change, result in zip(present, made, strict=True) if result.error])
    return made
