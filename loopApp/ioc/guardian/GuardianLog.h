#pragma once

#include <deque>
#include <string>

#include <epicsEvent.h>

#include <rtloop/pv/Mutex.h>
#include <rtloop/rt/Clock.h>

namespace rtloop {

/// A guardian's messages. A thread of its own writes them, since a console that blocks must not hold up a ramp.
/// It lives as long as the process.
class GuardianLog {
public:
    explicit GuardianLog(const std::string& loopName);

    void say(const std::string& message);
    /// Waits until all is written, but not for long.
    void flush();

private:
    [[noreturn]] void writeForEver();
    bool isDone();

    const std::string prefix_;
    const bool isOnTerminal_;
    Mutex mutex_;
    std::deque<std::string> unwritten_;
    epicsEvent hasNews_;
};

} // namespace rtloop
