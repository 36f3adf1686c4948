#pragma once

#include <string>

#include <rtloop/rt/Clock.h>

namespace rtloop {

/// What the kernel counts for each CPU, and shows to any user.
struct HostCounters {
    static HostCounters read();

    /// What happened on one CPU since an earlier reading, as a sentence without its full stop.
    std::string describeSince(const HostCounters& earlier, int cpu) const;

    Nanos time = 0;
    /// The texts of /proc/interrupts and /proc/stat.
    std::string interrupts;
    std::string times;
};

} // namespace rtloop
