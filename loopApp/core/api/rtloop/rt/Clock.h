#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <ctime>

#include <rtloop/rt/Likely.h>
#include <rtloop/rt/LockFree.h>

namespace rtloop {

/// A duration, or a time on CLOCK_MONOTONIC.
using Nanos = std::int64_t;

constexpr Nanos microsecond = 1000;
constexpr Nanos millisecond = 1000 * microsecond;
constexpr Nanos second = 1000 * millisecond;
constexpr Nanos noTime = INT64_MIN;

/// Data that two threads write is kept this far apart.
constexpr std::size_t cacheLine = 64;

constexpr double toSeconds(Nanos time) {
    return static_cast<double>(time) * 1e-9;
}

constexpr double toMicroseconds(double nanoseconds) {
    return nanoseconds / 1e3;
}

constexpr Nanos toNanos(double seconds) {
    return static_cast<Nanos>(seconds * 1e9 + 0.5); // NOLINT(bugprone-incorrect-roundings): never negative
}

constexpr timespec toTimespec(Nanos time) {
    return {static_cast<time_t>(time / second), static_cast<long>(time % second)};
}

/// What the waits and the cycle ask of a clock. Tests pass one of their own.
struct MonotonicClock {
    static Nanos now() noexcept {
        timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
        return time.tv_sec * second + time.tv_nsec;
    }

    static void sleepUntil(Nanos deadline) noexcept {
        const timespec time = toTimespec(deadline);
        while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, nullptr) == EINTR) {
        }
    }
};

} // namespace rtloop
