#pragma once

#include <atomic>

#include "Thread.h"

namespace rtloop {

/// A port's thread. It updates ten times a second, and in between while a client waits for its put.
class Publisher {
public:
    /// Returns whether a client still waits.
    using Update = std::function<bool(bool isExtra)>;

    /// It keeps off `avoidedCpu`, if that is not negative and there is another.
    Publisher(const std::string& name, int avoidedCpu, Update update);
    ~Publisher();

    void hurry() const noexcept { wake_.signal(); }

private:
    void run();
    bool tryUpdate(bool isExtra);

    std::string name_;
    Update update_;
    std::string lastError_;
    std::atomic<bool> stops_{false};
    Event wake_;
    Thread thread_;
};

} // namespace rtloop
