// Where the time of a late cycle went.
#pragma once

#include <optional>
#include <string>

#include "TraceEvent.h"

namespace rtloop {

/// In the order of the states of Trace:Cause.
enum class Cause { None, Preempted, Interrupt, PageFault, SlowBlock, SlowIo, Blocked, Stopped, Unaccounted };

/// What the loop thread knows of a late cycle.
struct LateCycle {
    std::uint64_t tick = 0;
    /// From the tick to the last write.
    Nanos response = 0;
    /// The tick, or the end of the cycle before if that came later: a cycle is not blamed for another's time.
    Nanos from = 0;
    /// When the loop thread finished with the cycle before.
    Nanos free = 0;
    Nanos start = 0;
    Nanos end = 0;
    int cpu = 0;
    /// Null for a loop without blocks.
    const std::string* slowestBlock = nullptr;
    Nanos slowestBlockTime = 0;
    /// By the kernel's counters for the thread, since the cycle before.
    long pageFaults = 0;
    Nanos waitedForCpu = 0;

    Nanos span() const noexcept { return end - from; }
};

struct Verdict {
    /// The one that took the most time.
    Cause cause = Cause::None;
    std::string text;
};

/// `events` must be in order, and reach from the end of an earlier cycle to the end of this one. `loopTask` is the
/// loop thread's id in them. Empty if events were lost.
std::optional<Verdict> judgeByTrace(const LateCycle& cycle, const TraceEvents& events, int loopTask);

/// `meanwhile` is what the host's counters say of the CPU, for time that the thread's own do not explain.
Verdict judgeByCounters(const LateCycle& cycle, const std::string& meanwhile);

/// To three digits, with its unit.
std::string formatDuration(Nanos duration);

} // namespace rtloop
