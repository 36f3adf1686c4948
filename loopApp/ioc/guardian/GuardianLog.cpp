#include "GuardianLog.h"

#include <syslog.h>
#include <thread>
#include <unistd.h>

namespace rtloop {

GuardianLog::GuardianLog(const std::string& loopName)
    : prefix_("loop " + loopName + ": guardian: "), isOnTerminal_(isatty(STDERR_FILENO) != 0) {
    std::thread([this] { writeForEver(); }).detach();
}

void GuardianLog::say(const std::string& message) {
    const Lock lock(mutex_);
    unwritten_.push_back(prefix_ + message + "\n");
    hasNews_.signal();
}

bool GuardianLog::isDone() {
    const Lock lock(mutex_);
    return unwritten_.empty();
}

void GuardianLog::writeForEver() {
    const auto toSystemLog = [](const std::string& line) { syslog(LOG_DAEMON | LOG_WARNING, "%s", line.c_str()); };
    const auto oldest = [this] {
        const Lock lock(mutex_);
        return unwritten_.front();
    };
    for (;;) {
        while (isDone())
            hasNews_.wait();
        const std::string line = oldest();
        // procServ stops reading its terminal when the IOC ends, and a write may still seem to succeed.
        if (isOnTerminal_)
            toSystemLog(line);
        if (write(STDERR_FILENO, line.data(), line.size()) < 0 && !isOnTerminal_)
            toSystemLog(line);
        const Lock lock(mutex_);
        unwritten_.pop_front();
    }
}

void GuardianLog::flush() {
    const Nanos deadline = MonotonicClock::now() + 2 * second;
    while (!isDone() && MonotonicClock::now() < deadline)
        MonotonicClock::sleepUntil(MonotonicClock::now() + millisecond);
}

} // namespace rtloop
