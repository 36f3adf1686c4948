#include "Watchdog.h"

#include "Command.h"

namespace rtloop {

Watchdog::Watchdog(Loop& loop, const LoopThread& thread) : loop_(loop) {
    // Above the loop, so that they still run where a block that hangs has taken the only CPU.
    const auto above = [&](int levels) { return std::min(thread.wantedPriority() + levels, 99); };
    const int cpu = thread.cpu();
    for (Rescue& rescue : loop.supervisor().rescues())
        rescueThreads_.push_back(std::make_unique<RescueThread>(rescue, loop.name(), above(1), cpu));
    loop.supervisor().recoverThrough([name = "clear-" + loop.name(), cpu](const Supervisor::Job& job) {
        runDetached(name, epicsThreadPriorityLow, [cpu, job] {
            keepOffCpu(cpu);
            job();
        });
    });
    const auto body = [this, cpu, &watched = thread.thread()] {
        keepOffCpu(cpu);
        watch(watched);
    };
    thread_ = std::make_unique<Thread>("watch-" + loop.name(), above(2), body, Thread::leanStack);
}

void Watchdog::watch(const Thread& loopThread) {
    Supervisor& supervisor = loop_.supervisor();
    SpinCurb curb;
    // It always rests in between: this may be a real-time thread.
    constexpr Nanos leastRest = 50 * microsecond;
    for (Nanos next = MonotonicClock::now() + std::min(loop_.options().timeout / 4, 100 * millisecond);
         !stop_.wait(std::max(next - MonotonicClock::now(), leastRest));) {
        const Nanos now = MonotonicClock::now();
        next = supervisor.watch(now);
        for (const auto& rescueThread : rescueThreads_)
            rescueThread->update(now);
        curb.update(loopThread, supervisor.isThreadStuck(), now);
    }
}

void Watchdog::awaitSafeOutputs() {
    const auto say = [this](const std::string& message) { printMessage("loop " + loop_.name() + ": " + message); };
    const bool isStuck = !loop_.supervisor().waitUntilSettled();
    if (isStuck)
        say("ERROR: its thread does not respond");
    for (Rescue& rescue : loop_.supervisor().rescues()) {
        const Device& device = rescue.device();
        if (rescue.hasSucceeded())
            say(device.io().name() + " was made safe from another thread");
        else if (rescue.isActive() && (isStuck || !device.settled()))
            say("ERROR: " + device.io().name() + " could not be made safe");
        else if (!device.tookLastWrite())
            say("ERROR: " + device.io().name() + " has failed, and its outputs may not be safe");
    }
}

bool Watchdog::stop() {
    // The thread may have stuck, or come back, while another loop was waited for.
    const bool responds = loop_.supervisor().waitUntilSettled();
    stop_.signal();
    thread_.reset();
    for (auto& rescueThread : rescueThreads_)
        if (!rescueThread->end())
            std::ignore = rescueThread.release();
    rescueThreads_.clear();
    return responds;
}

} // namespace rtloop
