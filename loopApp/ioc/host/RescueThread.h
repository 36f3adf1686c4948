#pragma once

#include "Rescue.h"
#include "SpinCurb.h"

namespace rtloop {

/// The thread safe-<loop> of one device. It exists from the start, since there may be no memory for it when it is
/// needed.
class RescueThread {
public:
    RescueThread(Rescue& rescue, const std::string& loopName, unsigned priority, int avoidedCpu);
    /// The thread must not be stuck: see end().
    ~RescueThread() { askToEnd(); }

    /// After each Supervisor::watch().
    void update(Nanos now);
    /// Returns false if the thread is stuck in the driver. It must then never be destroyed.
    bool end();

private:
    void run();
    void askToEnd();

    Rescue& rescue_;
    SpinCurb curb_;
    epicsEvent asked_;
    std::atomic<bool> mustEnd_{false};
    std::atomic<bool> hasEnded_{false};
    Thread thread_;
};

} // namespace rtloop
