#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace rtloop {

/// Counts a program's cycles, and knows how long one usually is: the period, or else the median of the recent ones.
class UsualStep {
public:
    /// `rate` is 0 for a loop that has none.
    explicit UsualStep(double rate) : period_(rate > 0 ? 1 / rate : 0) {}

    /// The first cycle has no step of its own.
    void endCycle(double dt) noexcept {
        if (ended_++ != 0 && period_ == 0)
            recent_[(ended_ - 2) % recent_.size()] = dt;
    }

    /// Of the cycle under way, from 1.
    std::uint64_t cycleNumber() const noexcept { return ended_ + 1; }

    /// Infinite while it is not known.
    double seconds() const noexcept {
        if (period_ > 0 || ended_ < 2)
            return period_ > 0 ? period_ : INFINITY;
        std::array sorted = recent_;
        const std::size_t known = std::min<std::uint64_t>(ended_ - 1, sorted.size());
        std::nth_element(sorted.begin(), sorted.begin() + (known - 1) / 2, sorted.begin() + known);
        return sorted[(known - 1) / 2];
    }

private:
    double period_;
    std::uint64_t ended_ = 0;
    std::array<double, 9> recent_{};
};

} // namespace rtloop
