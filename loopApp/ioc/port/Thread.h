#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <sys/types.h>

#include <epicsEvent.h>
#include <epicsThread.h>

#include "Event.h"

namespace rtloop {

/// An EPICS thread, so that thread rules and epicsThreadShowAll know it. The destructor joins it.
class Thread {
public:
    /// All of a stack is locked memory. This much serves a thread that runs no driver, block or record.
    static constexpr unsigned leanStack = 128 * 1024;

    /// Throws Error if it cannot be started.
    Thread(const std::string& name, unsigned priority, std::function<void()> body,
           unsigned stack = epicsThreadStackSmall);
    ~Thread() { epicsThreadMustJoin(id_); }
    Thread(const Thread&) = delete;
    Thread& operator=(const Thread&) = delete;

    /// 0 until the thread has begun.
    pid_t kernelId() const { return kernelId_; }
    /// The processor time that it has used, once it has begun.
    Nanos cpuTime() const;

private:
    void run();

    std::function<void()> body_;
    clockid_t cpuClock_ = 0;
    std::atomic<pid_t> kernelId_{0};
    epicsThreadId id_;
};

/// Starts an EPICS thread that nobody joins, for work that may block for ever. Throws Error if it cannot.
void runDetached(const std::string& name, unsigned priority, std::function<void()> body);

/// Moves the calling thread off `cpu`, if that is not negative and there is another.
void keepOffCpu(int cpu);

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
