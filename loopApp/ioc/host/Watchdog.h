#pragma once

#include "LoopThread.h"
#include "RescueThread.h"

namespace rtloop {

/// Gives a loop's Supervisor its threads: one that watches and never calls a driver, one for each device's rescue,
/// and one for each recovery.
class Watchdog {
public:
    Watchdog(Loop& loop, const LoopThread& thread);
    ~Watchdog() { stop_.signal(); }

    /// For a loop that has been inhibited: waits until the outputs are safe, and says so if they cannot be.
    void awaitSafeOutputs();
    /// After awaitSafeOutputs(). Returns false if the loop's thread is stuck, and so cannot be joined.
    bool stop();

private:
    void watch(const Thread& loopThread);

    Loop& loop_;
    std::vector<std::unique_ptr<RescueThread>> rescueThreads_;
    Event stop_;
    std::unique_ptr<Thread> thread_;
};

} // namespace rtloop
