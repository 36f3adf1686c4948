#include "LateWatch.h"

#include <charconv>
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>

namespace rtloop {

void LateWatch::start(pid_t loopThread, KernelFile marker) {
    // A kernel without CONFIG_SCHED_INFO lacks the file. A wait for the CPU then shows as unaccounted.
    const std::string path = "/proc/self/task/" + std::to_string(loopThread) + "/schedstat";
    if (runs_ == 0)
        schedulerStatistics_ = KernelFile(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    collect();
    marker_ = marker.release();
    run_.store(++runs_, std::memory_order_release);
}

void LateWatch::stop() {
    run_ = 0;
    const KernelFile unused(marker_.exchange(-1));
}

LateWatch::Findings LateWatch::collect() {
    Findings* const findings = findings_.collectFromNonRt();
    return findings ? std::exchange(*findings, {}) : Findings{};
}

/// The file holds the time on a CPU, the time spent waiting for one, and the number of turns.
Nanos LateWatch::totalWaitForCpu() const noexcept {
    char text[64];
    const ssize_t length = schedulerStatistics_.get() < 0 ? 0 : pread(schedulerStatistics_.get(), text, sizeof text, 0);
    const char* const end = text + std::max<ssize_t>(length, 0);
    const char* const gap = std::find<const char*>(text, end, ' ');
    Nanos waited = 0;
    if (gap != end)
        std::from_chars(gap + 1, end, waited);
    return waited;
}

void LateWatch::watch(const Cycle& cycle, unsigned run) noexcept {
    if (marker_.load(std::memory_order_relaxed) >= 0)
        if (const KernelFile marker(marker_.exchange(-1)); marker.get() >= 0) [[maybe_unused]]
            const ssize_t written = write(marker.get(), "loop", 4);

    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    const long pageFaults = usage.ru_minflt + usage.ru_majflt;
    const Nanos waitedForCpu = totalWaitForCpu();

    const Nanos due = cycle.due == noTime ? cycle.start : std::min(cycle.due, cycle.start);
    LateCycle late;
    late.tick = cycle.tick;
    late.response = cycle.end - due;
    late.from = std::max(due, previous_.end);
    late.free = previous_.free;
    late.start = cycle.start;
    late.end = cycle.end;
    late.cpu = sched_getcpu();
    late.slowestBlock = cycle.slowestBlock ? &cycle.slowestBlock->name() : nullptr;
    late.slowestBlockTime = cycle.slowestBlockTime;
    late.pageFaults = pageFaults - previous_.pageFaults;
    late.waitedForCpu = waitedForCpu - previous_.waitedForCpu;

    // The first cycle only sets the counters' starting values.
    const Nanos threshold = threshold_.load(std::memory_order_relaxed);
    const bool isLate = previous_.run == run && late.response > threshold;
    const bool isAftermath = previous_.wasLate && late.span() <= threshold;
    findings_.writeFromRt([&](Findings& findings) {
        findings.reached = cycle.end;
        findings.lateCycles += isLate ? 1 : 0;
        if (isLate && !isAftermath && (!findings.worst || late.span() > findings.worst->span()))
            findings.worst = late;
    });
    previous_ = {run, cycle.end, MonotonicClock::now(), pageFaults, waitedForCpu, isLate};
}

} // namespace rtloop
