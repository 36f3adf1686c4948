#pragma once

#include "LoopThread.h"

namespace rtloop {

/// Watches a loop's thread from a thread of its own, and sees the outputs safe when that one cannot.
class Watchdog {
public:
    Watchdog(Loop& loop, const LoopThread& thread);

    /// For a loop that has been disabled: waits until the outputs are safe, and says so if they cannot be.
    void awaitSafeOutputs();
    /// After awaitSafeOutputs(). Returns false if the loop's thread is stuck, and so cannot be joined.
    bool stop();

private:
    void writeSafeForStuckThread();

    Loop& loop_;
    std::unique_ptr<PeriodicThread> thread_;
    bool isStuck_ = false;
};

} // namespace rtloop
