#pragma once

#include <rtloop/rt/Clock.h>

namespace rtloop {

/// Wakes one waiting thread. It is for timed waits: epicsEvent's follow the wall clock, and so last an hour longer
/// when that is set back by an hour.
class Event {
public:
    /// Throws Error if the process may open no more files.
    Event();
    ~Event();
    Event(const Event&) = delete;
    Event& operator=(const Event&) = delete;

    void signal() const noexcept;
    /// Returns whether it was signalled, and forgets that.
    bool wait(Nanos timeout) const noexcept;

private:
    int file_;
};

} // namespace rtloop
