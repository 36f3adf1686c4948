#pragma once

#include <mcorePlacement.h>
#include <mcoreSettings.h>

#include "ChosenCpu.h"
#include "Loop.h"
#include "Thread.h"

namespace rtloop {

/// The thread loop-<name>. Thread rules place it first, and the options that were given then override them,
/// also when mcoreThreadRulesApply comes later.
class LoopThread {
public:
    /// Returns once the thread has its place. It runs no cycle until release().
    explicit LoopThread(Loop& loop);
    /// The thread must still be responding.
    ~LoopThread();

    void release() { released_.signal(); }

    const Thread& thread() const { return thread_; }
    pid_t id() const { return thread_.kernelId(); }
    /// What the rules and options asked at its start. The kernel may have refused, or someone may move it later.
    const std::optional<mcore::CpuSet>& wantedCpus() const { return asked_.cpus; }
    /// On the EPICS scale.
    int wantedPriority() const { return asked_.priority.value_or(LoopOptions::defaultPriority); }
    /// The one CPU that it is pinned to, or -1.
    int cpu() const { return cpu_; }
    WaitMode waitMode() const { return waitMode_; }

private:
    void place();
    void run();

    Loop& loop_;
    mcore::Settings asked_;
    int cpu_;
    WaitMode waitMode_ = WaitMode::Sleep;
    bool trustsCounter_ = false;
    epicsEvent placed_;
    epicsEvent released_;
    alignas(cacheLine) std::atomic<bool> stop_{false};
    Thread thread_;
};

} // namespace rtloop
