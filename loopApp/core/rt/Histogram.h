#pragma once

#include <algorithm>
#include <cstdint>

#include <rtloop/rt/Clock.h>

namespace rtloop {

/// Counts durations in log-linear bins: one per nanosecond up to 256 ns, then 128 per doubling, so that no bin
/// is wider than 0.8% of its values. The last bin starts at 18 minutes. Minimum, maximum and count are exact.
class Histogram {
public:
    static constexpr int subBinBits = 7;
    static constexpr int valueBits = 40;
    static constexpr int binCount = (valueBits - subBinBits + 1) << subBinBits;

    static int binOf(Nanos value) noexcept {
        const auto bits = static_cast<std::uint64_t>(std::min(value, (Nanos{1} << valueBits) - 1));
        const int shift = 63 - subBinBits - __builtin_clzll(bits | (1U << subBinBits));
        return (shift << subBinBits) + static_cast<int>(bits >> shift);
    }

    static Nanos lowerEdge(int bin) noexcept {
        const int shift = std::max((bin >> subBinBits) - 1, 0);
        return Nanos{bin - (shift << subBinBits)} << shift;
    }

    /// A negative value counts as 0.
    void record(Nanos value) noexcept {
        value = std::max<Nanos>(value, 0);
        if (count_++ == 0)
            origin_ = min_ = max_ = value;
        min_ = std::min(min_, value);
        max_ = std::max(max_, value);
        const auto deviation = static_cast<double>(value - origin_);
        sum_ += deviation;
        sumOfSquares_ += deviation * deviation;
        ++bins_[binOf(value)];
    }

    void add(const Histogram& other) noexcept;
    void clear() noexcept;

    std::uint64_t count() const noexcept { return count_; }
    std::uint64_t countInBin(int bin) const noexcept { return bins_[bin]; }

    /// These are in nanoseconds, and NaN while nothing is recorded.
    double min() const noexcept;
    double max() const noexcept;
    double mean() const noexcept;
    double standardDeviation() const noexcept;
    /// The smallest value that at least `fraction` of all values do not pass.
    double quantile(double fraction) const noexcept;

    /// The values above `limit`. The one bin that straddles the limit is shared out.
    std::uint64_t countAbove(Nanos limit) const noexcept;

    /// Fills `count` bins of equal width from 0 to `top` nanoseconds. The last takes everything above.
    void toLinear(double top, double* counts, int count) const noexcept;

private:
    /// How many of a bin's values are below `limit`, if they are spread evenly.
    std::uint64_t shareBelow(int bin, Nanos limit) const noexcept;

    std::uint64_t count_ = 0;
    Nanos min_ = 0;
    Nanos max_ = 0;
    // Sums are taken about the first value, or a small spread would drown in a large mean.
    Nanos origin_ = 0;
    double sum_ = 0;
    double sumOfSquares_ = 0;
    std::uint64_t bins_[binCount] = {};
};

} // namespace rtloop
