#pragma once

#include <cmath>
#include <deque>

#include "Interval.h"

namespace rtloop {

/// Adds up the loop's intervals, outside the loop thread. One thread at a time.
class Statistics {
public:
    /// Of Response, or of Exec where the device gives no time for its tick.
    struct Recent {
        double max = NAN;
        double percentOver = NAN;
        std::uint64_t missed = 0;
    };

    explicit Statistics(Intervals& intervals) : intervals_(intervals) {}

    /// Takes what the loop has done. `threshold` and `window` are those of Recent.
    void collect(Nanos now, Nanos threshold, Nanos window);
    /// Clears the counts and all measures together.
    void reset();
    void resetExtremes() { total_.extremes.clear(); }
    void resetBlockTimes() { total_.blockTimes.clear(); }

    /// Everything in it ends with the same cycle. Only if a loop has hung can its signals be from an earlier one.
    const Interval& total() const { return total_; }
    const Histogram& measure(std::size_t index) const;
    Recent recent() const;
    /// Per second, over about the last second. NaN until that is known.
    double cycleRate() const { return rateOf(&Progress::cycles); }
    double tickRate() const { return rateOf(&Progress::ticks); }

private:
    struct Summary {
        Nanos time;
        std::uint64_t count;
        std::uint64_t over;
        std::uint64_t missed;
        double max;
    };
    struct Progress {
        Nanos time;
        std::uint64_t cycles;
        std::uint64_t ticks;
    };

    Interval* take();
    void gather(Nanos now, Nanos threshold);
    void absorb(Interval& interval);
    double rateOf(std::uint64_t Progress::* count) const;

    Intervals& intervals_;
    Interval total_;
    std::uint64_t collectedTick_ = 0;
    std::deque<Summary> summaries_;
    std::deque<Progress> progress_;
};

} // namespace rtloop
