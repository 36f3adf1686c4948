"""The audit's checks of the kernel and the processor."""

from collections.abc import Iterator

from rtloop.host.cpus import from_list, to_list
from rtloop.host.findings import ADVICE, OK, WARNING, Finding, Subject
from rtloop.host.system import COMPACTS_LOCKED_PAGES, CPU_FOLDER
from rtloop.terminal import some_of

# An idle state that takes longer to leave, in µs, shows in a loop's Wake.
_SLOW_IDLE_EXIT = 10
_FAST_CLOCKS = ("tsc", "arch_sys_counter", "timebase", "riscv_clocksource")
_GUEST_CLOCKS = ("kvm-clock", "xen", "hyperv_clocksource_tsc_page")


def preemption(subject: Subject) -> Iterator[Finding]:
    model = subject.host.preemption()
    fix = "install a PREEMPT_RT kernel (Debian: linux-image-rt-amd64 or linux-image-rt-arm64)"
    if model == "rt":
        yield Finding("preemption", OK, "the kernel is PREEMPT_RT")
    elif model in ("full", "lazy"):
        yield Finding("preemption", ADVICE, f"the model is {model}: spinlocks and interrupts still delay a loop", fix)
    else:
        if "PREEMPT_DYNAMIC" in subject.host.read("/proc/sys/kernel/version"):
            fix += ", or at least boot with preempt=full"
        found = "chosen at boot, and not readable" if model == "dynamic" else model
        yield Finding("preemption", WARNING, f"the model is {found}: kernel code can hold a CPU for milliseconds", fix)


def isolation(subject: Subject) -> Iterator[Finding]:
    host, listed = subject.host, subject.listed
    if not host.online - subject.cpus:
        yield Finding("isolcpus", WARNING, "no CPU is left for the rest of the host", "keep a CPU free of loops")
    elif shared := subject.cpus - host.isolated:
        fix = f"boot with isolcpus=managed_irq,domain,{to_list(subject.cpus | host.isolated)}"
        yield Finding("isolcpus", WARNING, f"the scheduler puts any task on CPU {to_list(shared)}", fix)
    else:
        yield Finding("isolcpus", OK, f"CPU {listed} is isolated")

    if ticking := subject.cpus - from_list(host.read(f"{CPU_FOLDER}/nohz_full")):
        fix = f"for wait=spin, boot with nohz_full={listed} rcu_nocbs={listed}"
        if not host.path(f"{CPU_FOLDER}/nohz_full").exists():
            fix += ", on a kernel built with CONFIG_NO_HZ_FULL"
        yield Finding("nohz_full", ADVICE, f"the scheduler's tick interrupts CPU {to_list(ticking)}", fix)
    else:
        yield Finding("nohz_full", OK, f"the tick stops on CPU {listed} while one task runs")


def governor(subject: Subject) -> Iterator[Finding]:
    governors = {cpu: subject.host.governor(cpu) for cpu in sorted(subject.cpus)}
    if slow := [f"CPU {cpu} has {name}" for cpu, name in governors.items() if name not in ("", "performance")]:
        yield Finding("governor", WARNING, f"{some_of(slow)}, which lets the clock drop", f"{subject.tune} --apply")
    else:
        yield Finding(
            "governor", OK, "performance" if any(governors.values()) else "the kernel does not scale the clock"
        )


def idle_states(subject: Subject) -> Iterator[Finding]:
    host = subject.host
    slow: dict[str, int] = {}
    for cpu in subject.cpus:
        allowed = host.read(f"{CPU_FOLDER}/cpu{cpu}/power/pm_qos_resume_latency_us")
        for state in host.folders(f"{CPU_FOLDER}/cpu{cpu}/cpuidle", r"state\d+"):
            folder = f"{CPU_FOLDER}/cpu{cpu}/cpuidle/{state}"
            latency = int(host.read(f"{folder}/latency") or 0)
            barred = host.read(f"{folder}/disable") == "1" or allowed == "n/a" or 0 < int(allowed or 0) < latency
            if latency > _SLOW_IDLE_EXIT and not barred:
                slow[host.read(f"{folder}/name")] = latency
    if not slow:
        yield Finding("idle states", OK, f"none that is enabled takes more than {_SLOW_IDLE_EXIT} µs to leave")
    elif subject.ioc_holds("/dev/cpu_dma_latency"):
        yield Finding("idle states", OK, "the IOC holds /dev/cpu_dma_latency, which keeps the CPUs out of them")
    else:
        yield Finding(
            "idle states",
            WARNING if subject.loops else ADVICE,
            "waking takes " + some_of([f"{latency} µs from {name}" for name, latency in slow.items()]),
            f"let the IOC write /dev/cpu_dma_latency, or: cpupower -c {subject.listed} idle-set -D {_SLOW_IDLE_EXIT}",
        )


def smt(subject: Subject) -> Iterator[Finding]:
    host = subject.host
    siblings = frozenset().union(*map(host.siblings, subject.cpus)) & host.online
    if busy := siblings - (host.isolated - subject.cpus):
        found = f"work on CPU {to_list(busy)} shares a core with CPU {subject.listed}"
        yield Finding("SMT", WARNING, found, f"boot with nosmt, or isolate CPU {to_list(busy)} and leave it idle")
    else:
        yield Finding("SMT", OK, f"the sibling, CPU {to_list(siblings)}, is isolated" if siblings else "no sibling")


def throttling(subject: Subject) -> Iterator[Finding]:
    runtime, period = (subject.host.read(f"/proc/sys/kernel/sched_rt_{name}_us") for name in ("runtime", "period"))
    if not runtime or not period:
        yield Finding("throttling", ADVICE, "the setting cannot be read", "check sysctl kernel.sched_rt_runtime_us")
    elif 0 <= int(runtime) < int(period):
        pause = (int(period) - int(runtime)) / 1000
        yield Finding(
            "throttling",
            ADVICE,
            f"a loop that never sleeps can be stopped for {pause:g} ms in every {int(period) / 1000:g} ms",
            "for wait=spin, isolate the CPU and run sysctl kernel.sched_rt_runtime_us=-1",
        )
    else:
        yield Finding("throttling", OK, "real-time threads are not throttled")


def compaction(subject: Subject) -> Iterator[Finding]:
    # A kernel that is built without compaction has no such file.
    if subject.host.read(COMPACTS_LOCKED_PAGES) == "1":
        found = "the kernel may move locked pages, and a loop that touches one then waits in a page fault"
        fix = f"{subject.tune} --apply, or sysctl vm.compact_unevictable_allowed=0"
        yield Finding("compaction", WARNING, found, fix)
    else:
        yield Finding("compaction", OK, "it leaves locked pages alone")


def clock_source(subject: Subject) -> Iterator[Finding]:
    folder = "/sys/devices/system/clocksource/clocksource0"
    current = subject.host.read(f"{folder}/current_clocksource")
    better = [name for name in subject.host.read(f"{folder}/available_clocksource").split() if name in _FAST_CLOCKS]
    fix = f"boot with clocksource={better[0]}" if better else "see in dmesg why the kernel rejects the CPU's counter"
    if current in _FAST_CLOCKS:
        yield Finding("clock source", OK, current)
    elif not current:
        yield Finding("clock source", ADVICE, "the setting cannot be read", f"check {folder} on the host itself")
    elif current in _GUEST_CLOCKS:
        yield Finding("clock source", ADVICE, f"{current} is the hypervisor's", fix)
    else:
        yield Finding("clock source", WARNING, f"{current} is slow to read, and a cycle reads it several times", fix)


def hypervisor(subject: Subject) -> Iterator[Finding]:
    if "hypervisor" in subject.host.field("/proc/cpuinfo", "flags").split():
        found = "this is a virtual machine, whose CPUs can be stopped at any time"
        yield Finding("hypervisor", ADVICE, found, "use bare metal, or give the guest isolated cores of its own")
