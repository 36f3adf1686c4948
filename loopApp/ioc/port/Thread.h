#pragma once

#include <functional>
#include <string>

#include <epicsEvent.h>
#include <epicsThread.h>

#include "Event.h"

namespace rtloop {

/// An EPICS thread, so that thread rules and epicsThreadShowAll know it. The destructor joins it.
class Thread {
public:
    /// Throws Error if it cannot be started.
    Thread(const std::string& name, unsigned priority, std::function<void()> body);
    ~Thread() { epicsThreadMustJoin(id_); }
    Thread(const Thread&) = delete;
    Thread& operator=(const Thread&) = delete;

private:
    std::function<void()> body_;
    epicsThreadId id_;
};

/// Calls `action` once a period, from one period after its start, until it is destroyed.
class PeriodicThread {
public:
    /// It keeps off `avoidedCpu`, if that is not negative and there is another.
    PeriodicThread(const std::string& name, unsigned priority, Nanos period, int avoidedCpu,
                   std::function<void()> action);
    ~PeriodicThread() { stop_.signal(); }

private:
    Event stop_;
    Thread thread_;
};

} // namespace rtloop
