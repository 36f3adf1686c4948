"""Runs every check. Nothing here writes."""

from rtloop.host import device_checks, kernel_checks, process_checks, sharing_checks
from rtloop.host.findings import Finding, Subject

CHECKS = (
    kernel_checks.preemption,
    kernel_checks.hypervisor,
    kernel_checks.isolation,
    sharing_checks.irq_affinity,
    sharing_checks.irq_priorities,
    kernel_checks.governor,
    kernel_checks.idle_states,
    kernel_checks.smt,
    kernel_checks.throttling,
    kernel_checks.compaction,
    kernel_checks.clock_source,
    device_checks.gpio_release,
    process_checks.limits,
    process_checks.container,
    sharing_checks.other_threads,
    process_checks.loop_threads,
)


def audit(subject: Subject) -> list[Finding]:
    return [finding for check in CHECKS for finding in check(subject)]
