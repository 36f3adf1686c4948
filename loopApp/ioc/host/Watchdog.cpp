#include "Watchdog.h"

#include "Command.h"

namespace rtloop {

Watchdog::Watchdog(Loop& loop, const LoopThread& thread) : loop_(loop) {
    // Above the loop, so that it still runs where a block that hangs has taken the only CPU.
    const unsigned priority = std::min(thread.wantedPriority() + 2, 99);
    thread_ = std::make_unique<PeriodicThread>("watch-" + loop.name(), priority,
                                               std::min(loop.options().timeout / 4, 100 * millisecond), thread.cpu(),
                                               [this] { loop_.supervisor().watch(MonotonicClock::now()); });
}

void Watchdog::awaitSafeOutputs() {
    isStuck_ = !loop_.supervisor().waitUntilSettled();
    if (isStuck_) {
        printMessage("loop " + loop_.name() +
                     ": ERROR: its thread does not respond, and has not made the outputs safe");
        return;
    }
    for (const Device& device : loop_.runner().devices())
        if (!device.tookLastWrite())
            printMessage("loop " + loop_.name() + ": ERROR: " + device.io().name() +
                         " has failed, and its outputs may not be safe");
}

/// The last resort of a process that is about to end. Each device gets a thread, since one may be what hangs.
void Watchdog::writeSafeForStuckThread() {
    static constexpr Nanos step = 10 * millisecond;
    struct Attempt {
        Event progress;
        std::atomic<bool> done{false};
    };
    for (Device& device : loop_.runner().devices()) {
        auto* const attempt = new Attempt; // with its thread, it may never be finished with
        new Thread("safe-" + loop_.name(), epicsThreadPriorityMax, [&device, attempt] {
            do {
                device.goSafe(toSeconds(step));
                attempt->done = device.settled();
                attempt->progress.signal();
                MonotonicClock::sleepUntil(MonotonicClock::now() + step);
            } while (!attempt->done);
        });
        while (attempt->progress.wait(second) && !attempt->done) {
        }
        printMessage("loop " + loop_.name() + ": " + device.io().name() +
                     (attempt->done && device.tookLastWrite() ? " was made safe from another thread"
                                                              : " could not be made safe"));
    }
}

bool Watchdog::stop() {
    thread_.reset();
    if (isStuck_)
        writeSafeForStuckThread();
    return !isStuck_;
}

} // namespace rtloop
