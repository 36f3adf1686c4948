#pragma once

#include "Handover.h"
#include "KernelFile.h"
#include "Observer.h"
#include "Verdict.h"

namespace rtloop {

/// The loop thread's part of Trace: after each cycle it notes whether that was late. Until start(), all that it
/// costs is the load of a flag. The other functions are for one ordinary thread at a time.
class LateWatch final : public Observer {
public:
    struct Findings {
        std::uint64_t lateCycles = 0;
        /// The one that lost the most time itself.
        std::optional<LateCycle> worst;
        /// The end of the last cycle, or noTime if none has run.
        Nanos reached = noTime;
    };

    /// The loop thread will write once to `marker`, if that is open.
    void start(pid_t loopThread, KernelFile marker);
    void stop();
    void setThreshold(Nanos threshold) noexcept { threshold_.store(threshold, std::memory_order_relaxed); }

    /// What has happened since the last call.
    Findings collect();

    void idled() noexcept override {}
    void cycleEnded(const Cycle& cycle) noexcept override {
        if (const unsigned run = run_.load(std::memory_order_acquire); run != 0)
            watch(cycle, run);
    }

private:
    struct Previous {
        unsigned run = 0;
        Nanos end = 0;
        Nanos free = 0;
        long pageFaults = 0;
        Nanos waitedForCpu = 0;
        bool wasLate = false;
    };

    void watch(const Cycle& cycle, unsigned run) noexcept;
    Nanos totalWaitForCpu() const noexcept;

    /// 0 while it is off, and a new number after each start().
    std::atomic<unsigned> run_{0};
    unsigned runs_ = 0;
    std::atomic<Nanos> threshold_{0};
    /// Whoever takes it out closes it.
    std::atomic<int> marker_{-1};
    /// Never closed once open, since the loop thread may be reading it.
    KernelFile schedulerStatistics_;
    Previous previous_;
    Handover<Findings> findings_{Findings{}};
};

} // namespace rtloop
