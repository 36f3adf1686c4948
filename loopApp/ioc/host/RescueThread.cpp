#include "RescueThread.h"

namespace rtloop {

RescueThread::RescueThread(Rescue& rescue, const std::string& loopName, unsigned priority, int avoidedCpu)
    : rescue_(rescue), thread_("safe-" + loopName, priority, [this, avoidedCpu] {
          keepOffCpu(avoidedCpu);
          run();
          hasEnded_ = true;
      }) {}

void RescueThread::run() {
    while (!mustEnd_) {
        const Nanos next = rescue_.step(MonotonicClock::now());
        // It rests after a slow write too: this is a real-time thread.
        if (next != noTime)
            MonotonicClock::sleepUntil(std::max(next, MonotonicClock::now() + millisecond / 2));
        else
            asked_.wait();
    }
}

void RescueThread::update(Nanos now) {
    const bool isActive = rescue_.isActive();
    if (isActive)
        asked_.signal();
    curb_.update(thread_, isActive, now);
}

void RescueThread::askToEnd() {
    mustEnd_ = true;
    asked_.signal();
}

bool RescueThread::end() {
    askToEnd();
    for (const Nanos deadline = MonotonicClock::now() + second; !hasEnded_ && MonotonicClock::now() < deadline;)
        MonotonicClock::sleepUntil(MonotonicClock::now() + millisecond / 10);
    return hasEnded_;
}

} // namespace rtloop
