#pragma once

#include "Runner.h"

namespace rtloop {

enum class State { Disabled, Running, Fault, Stalled, Invalid };
const char* stateName(State state);

/// Enabling, faults and the watchdog, for ordinary threads. Refusals throw Error.
class Supervisor {
public:
    struct Status {
        State state = State::Disabled;
        std::string fault;
        /// Whether the signals are fresh.
        bool cycling = false;
    };

    Supervisor(Gate& gate, Runner& runner, Nanos timeout) : gate_(gate), runner_(runner), timeout_(timeout) {}

    void setEnabled(bool enabled);
    /// Disables the loop, and refuses Enable with this reason until it is given an empty one.
    void inhibit(const std::string& reason);
    /// Has failed devices recover, and leaves the loop disabled.
    void clearFault();

    /// The watchdog: call it several times within the timeout, from outside the loop thread.
    void watch(Nanos now);

    /// Waits out the ramps of a loop that has been disabled. False if its thread has stopped responding.
    bool waitUntilSettled() const;

    Status status();

    /// How many faults there have been, a latched one included.
    unsigned faultCount();
    /// The cause of one of the last few, counted from 1, even if it has been cleared. Otherwise empty.
    std::string causeOfFault(unsigned number);

private:
    bool anyDeviceFailed() const;

    Gate& gate_;
    Runner& runner_;
    Nanos timeout_;
    Mutex mutex_;
    std::string inhibited_;
    /// Of the faults that were cleared last, the newest first.
    std::deque<std::string> pastCauses_;
    unsigned cyclesSeen_ = 0;
    Nanos progressAt_ = noTime;
    bool stalled_ = false;
};

} // namespace rtloop
