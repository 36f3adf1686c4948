#pragma once

#include <algorithm>

#include "Verdict.h"

namespace rtloop {

/// Chooses the verdicts for the log: the first at once, and then the worst of each pause. The pause doubles for as
/// long as late cycles keep coming.
class VerdictLog {
public:
    static constexpr Nanos shortestPause = second;
    static constexpr Nanos longestPause = 600 * second;

    void count(std::uint64_t lateCycles) { lateCycles_ += lateCycles; }
    void offer(const std::string& verdict, Nanos response) {
        if (response > worstResponse_) {
            worst_ = verdict;
            worstResponse_ = response;
        }
    }

    /// The line to print now, or an empty string.
    std::string take(Nanos now) {
        if (now < quietUntil_)
            return "";
        if (worst_.empty()) {
            if (now > quietUntil_ + longestPause)
                pause_ = shortestPause;
            return "";
        }
        std::string line = worst_ + ".";
        if (lateCycles_ > 1)
            line += " It was the worst of " + std::to_string(lateCycles_) + " late cycles.";
        quietUntil_ = now + pause_;
        pause_ = std::min(2 * pause_, longestPause);
        worst_.clear();
        worstResponse_ = 0;
        lateCycles_ = 0;
        return line;
    }

private:
    std::string worst_;
    Nanos worstResponse_ = 0;
    std::uint64_t lateCycles_ = 0;
    Nanos quietUntil_ = 0;
    Nanos pause_ = shortestPause;
};

} // namespace rtloop
