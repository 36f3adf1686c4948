#pragma once

#include <optional>
#include <set>

#include "Setpoint.h"

namespace rtloop {

/// A port's output records, between the threads that write to them and the publisher.
class Setpoints {
public:
    /// During iocInit.
    void add(const LinkedRecord& linked);

    /// Puts are followed up only between these two. `hurry` asks for an update.
    void open(std::function<void()> hurry);
    void close();

    // For a Setpoint.

    /// The number of the first update that has yet to begin. None while closed.
    std::optional<std::uint64_t> nextUpdate();
    void notePut(Setpoint& setpoint, bool clientWaits);

    // For the publisher.

    /// Returns its number.
    std::uint64_t beginUpdate();
    void follow(const std::vector<Pv*>& changes);
    /// Returns whether a client still waits.
    bool settle(const Progress& shown, Nanos now);

private:
    std::multimap<const Pv*, Setpoint> byEntry_;

    /// A record's lock may be held when this is taken, and never the reverse.
    Mutex mutex_;
    std::function<void()> hurry_;
    std::uint64_t updates_ = 0;
    std::set<Setpoint*> withPuts_;
};

} // namespace rtloop
