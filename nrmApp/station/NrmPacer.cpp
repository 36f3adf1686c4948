#include "NrmPacer.h"

#include <algorithm>
#include <sys/resource.h>

namespace rtloop::nrm {

Pacer::Usage Pacer::Usage::ofThisThread() noexcept {
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    rusage counts{};
    getrusage(RUSAGE_THREAD, &counts);
    return {MonotonicClock::now(), used.tv_sec * second + used.tv_nsec, counts.ru_nvcsw};
}

void Pacer::pace() noexcept {
    Usage usage = Usage::ofThisThread();
    if (const Nanos until = judge(usage); until != noTime) {
        MonotonicClock::sleepUntil(until);
        usage = Usage::ofThisThread();
    }
    beginSlot(usage);
}

Nanos Pacer::judge(const Usage& usage) noexcept {
    const bool wasBusy =
        usage.sleeps == before_.sleeps || usage.cpuTime - before_.cpuTime > (usage.time - before_.time) / 10 * 9;
    busySlots_ = wasBusy ? busySlots_ + 1 : 0;
    // One stall of the host can look like one busy slot.
    return busySlots_ < 2 ? noTime : std::max(dueAt_ + rest, usage.time + rest / 2);
}

void Pacer::beginSlot(const Usage& usage) noexcept {
    before_ = usage;
    // At least half a slot on, since a moment says nothing about the load.
    dueAt_ = ((usage.time + rest + slot / 2) / slot + 1) * slot - rest;
}

} // namespace rtloop::nrm
