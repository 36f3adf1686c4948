#pragma once

#include "Runner.h"

namespace rtloop {

/// Takes one device from a loop thread that is stuck, ramps its outputs, and gives it back when the thread is back.
/// Each needs a thread of its own, since its driver may block too.
class Rescue {
public:
    Rescue(Device& device, Runner& runner);

    const Device& device() const { return device_; }

    // These are for the Supervisor.

    /// The gate has a fault, and keeps it while isActive(). The thread is stuck with `passes` as its count.
    void ask(Nanos now, unsigned passes);
    /// Has no effect once step() has taken the device.
    void withdraw();

    /// In its own thread. Returns when to call it again, or noTime for after the next ask().
    Nanos step(Nanos now);

    // These are for any thread.

    /// From ask() until the loop thread has written the device itself again.
    bool isActive();
    /// Whether it has the device, and the outputs are at their safe values.
    bool hasSucceeded();
    /// Whether the outputs are on their way to safety, in this thread or the loop's.
    bool isWorthWaitingFor(Nanos now);
    /// If it is active and the device took its last write: puts those values into `signals`, and returns true.
    bool show(std::vector<double>& signals);

private:
    enum class Phase { Idle, Asked, Taking, Writing, GivenBack };
    struct Output {
        std::size_t offset;
        double value;
    };

    Phase phase();
    bool isThreadBack() const { return runner_.passCount() != passes_; }
    unsigned fault() const { return runner_.program().gate().timesCleared() + 1; }
    bool mayWrite();
    Nanos noteWrite(Nanos now);

    Device& device_;
    Runner& runner_;
    Nanos rampPeriod_;

    /// Never held across a driver's call.
    Mutex mutex_;
    Phase phase_ = Phase::Idle;
    /// The loop's count when it stuck, and then when the device was given back.
    unsigned passes_ = 0;
    /// Counted from 1: the last fault in which it gave the device back.
    unsigned givenBackInFault_ = 0;
    Nanos progressAt_ = noTime;
    bool hasTried_ = false;
    bool hasWritten_ = false;
    std::vector<Output> outputs_;
};

} // namespace rtloop
