#include "Histogram.h"

#include <cmath>

namespace rtloop {

void Histogram::add(const Histogram& other) noexcept {
    if (other.count_ == 0)
        return;
    if (count_ == 0) {
        origin_ = other.origin_;
        min_ = max_ = other.min_;
    }
    min_ = std::min(min_, other.min_);
    max_ = std::max(max_, other.max_);
    const auto shift = static_cast<double>(other.origin_ - origin_);
    sumOfSquares_ += other.sumOfSquares_ + shift * (2 * other.sum_ + shift * other.count_);
    sum_ += other.sum_ + shift * other.count_;
    count_ += other.count_;
    for (int bin = binOf(other.min_), last = binOf(other.max_); bin <= last; ++bin)
        bins_[bin] += other.bins_[bin];
}

void Histogram::clear() noexcept {
    std::fill(bins_ + binOf(min_), bins_ + binOf(max_) + 1, 0);
    count_ = 0;
    min_ = max_ = origin_ = 0;
    sum_ = sumOfSquares_ = 0;
}

double Histogram::min() const noexcept {
    return count_ ? static_cast<double>(min_) : NAN;
}

double Histogram::max() const noexcept {
    return count_ ? static_cast<double>(max_) : NAN;
}

double Histogram::mean() const noexcept {
    return count_ ? origin_ + sum_ / count_ : NAN;
}

double Histogram::standardDeviation() const noexcept {
    return count_ ? std::sqrt(std::max(0.0, (sumOfSquares_ - sum_ * sum_ / count_) / count_)) : NAN;
}

double Histogram::quantile(double fraction) const noexcept {
    const double rank = std::ceil(fraction * count_);
    if (rank >= count_)
        return max();
    int bin = binOf(min_);
    for (std::uint64_t seen = bins_[bin]; seen < rank; seen += bins_[bin])
        ++bin;
    return std::clamp((lowerEdge(bin) + lowerEdge(bin + 1) - 1) / 2.0, min(), max());
}

std::uint64_t Histogram::shareBelow(int bin, Nanos limit) const noexcept {
    const Nanos first = std::max(lowerEdge(bin), min_);
    const Nanos end = bin == binOf(max_) ? max_ + 1 : lowerEdge(bin + 1);
    if (limit <= first)
        return 0;
    if (limit >= end)
        return bins_[bin];
    const std::uint64_t share = std::llround(static_cast<double>(bins_[bin]) * (limit - first) / (end - first));
    // The maximum is known to be at or above the limit.
    return bin == binOf(max_) ? std::min(share, bins_[bin] - 1) : share;
}

std::uint64_t Histogram::countAbove(Nanos limit) const noexcept {
    std::uint64_t above = 0;
    for (int bin = binOf(std::max(limit, min_)), last = binOf(max_); bin <= last && count_ > 0; ++bin)
        above += bins_[bin] - shareBelow(bin, limit + 1);
    return above;
}

void Histogram::toLinear(double top, double* counts, int count) const noexcept {
    std::uint64_t inWholeBins = 0;
    std::uint64_t belowLowerEdge = 0;
    int bin = binOf(min_);
    for (int index = 0; index < count - 1; ++index) {
        const auto upperEdge = static_cast<Nanos>(std::ceil(top * (index + 1) / count));
        for (const int straddling = std::min(binOf(upperEdge), binOf(max_)); bin < straddling; ++bin)
            inWholeBins += bins_[bin];
        const std::uint64_t below = inWholeBins + shareBelow(bin, upperEdge);
        counts[index] = static_cast<double>(below - belowLowerEdge);
        belowLowerEdge = below;
    }
    counts[count - 1] = static_cast<double>(count_ - belowLowerEdge);
}

} // namespace rtloop
