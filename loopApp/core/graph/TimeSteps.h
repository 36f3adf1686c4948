#pragma once

#include <algorithm>
#include <array>

#include <rtloop/engine/Node.h>

namespace rtloop {

/// Works out a cycle's `cappedDt` and `time` from its `dt`.
class TimeSteps {
public:
    /// `rate` is 0 for a loop that has none.
    explicit TimeSteps(double rate) : period_(rate > 0 ? 1 / rate : 0) {}

    void complete(Cycle& cycle) noexcept {
        cycle.cappedDt = std::min(cycle.dt, 2 * (RTLOOP_USUALLY(period_ > 0) ? period_ : recentMedian(cycle.dt)));
        cycle.time = time_ = RTLOOP_USUALLY(cycles_++ != 0) ? time_ + cycle.dt : 0;
    }

    std::uint64_t cycles() const noexcept { return cycles_; }

private:
    /// Of the earlier steps. The first cycle has no step of its own.
    [[gnu::noinline]] double recentMedian(double dt) noexcept {
        if (cycles_ == 0)
            return dt;
        std::array sorted = recent_;
        const std::size_t known = std::min<std::uint64_t>(cycles_ - 1, sorted.size());
        recent_[(cycles_ - 1) % recent_.size()] = dt;
        if (known == 0)
            return dt;
        std::nth_element(sorted.begin(), sorted.begin() + (known - 1) / 2, sorted.begin() + known);
        return sorted[(known - 1) / 2];
    }

    double period_;
    double time_ = 0;
    std::uint64_t cycles_ = 0;
    std::array<double, 9> recent_{};
};

} // namespace rtloop
