#pragma once

#include "Verdict.h"

namespace rtloop {

/// Adds up a late cycle's time by culprit, and words the verdict.
class Shares {
public:
    explicit Shares(const LateCycle& cycle) : cycle_(cycle) {}

    /// The verdict puts the total between `before` and `after`.
    void add(Cause cause, Nanos time, const std::string& before, const std::string& after = "");
    /// Time between start and end in which the loop thread had the CPU. It goes to the slowest block first.
    void addOwnWork(Nanos time) { ownWork_ += time; }

    /// Call it once.
    Verdict conclude();

private:
    struct Share {
        Cause cause;
        Nanos time;
        std::string before;
        std::string after;
    };

    void shareOutOwnWork();

    const LateCycle& cycle_;
    std::vector<Share> shares_;
    Nanos ownWork_ = 0;
};

} // namespace rtloop
