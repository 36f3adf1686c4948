#pragma once

#include <map>

#include <mcoreExpectedMemory.h>

#include "LoopThread.h"

namespace rtloop {

/// Judges from the kernel's own reports whether a loop has real-time conditions.
class RealtimeCheck {
public:
    /// Locks the process's memory, unless the loop wants none of this.
    RealtimeCheck(const Loop& loop, const LoopThread& thread);
    ~RealtimeCheck();
    RealtimeCheck(const RealtimeCheck&) = delete;
    RealtimeCheck& operator=(const RealtimeCheck&) = delete;

    /// What is missing and how to grant it, or an empty string.
    std::string whyNot() const;

private:
    std::string aboutScheduling(const mcore::Placement& actual) const;
    std::string aboutCpus(const mcore::Placement& actual) const;
    std::string aboutMemory() const;

    const Loop& loop_;
    const LoopThread& thread_;
    mcore::ExpectedMemory newParameters_;
    std::string lockFailure_;
    bool startedAsFifo_;
};

/// Refuses, with Error, a spinning loop that would leave the rest of the host no CPU. Warns of throttling.
void admitSpinning(const Loop& loop);

} // namespace rtloop
