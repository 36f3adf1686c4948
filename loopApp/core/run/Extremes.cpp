#include "Extremes.h"

#include "Vectors.h"

namespace rtloop {
namespace {

std::vector<Slice> publishedRuns(const NodeEntries& nodes) {
    // A few elements more cost less than another call.
    constexpr std::size_t widestGap = 16;
    std::map<std::size_t, std::size_t> signals;
    for (const auto& entry : nodes)
        for (const OutputSpec& output : entry->declaration.outputs)
            if (entry->publish != Publish::None && output.output->size() != 0)
                signals[output.output->offset()] = output.output->size();
    std::vector<Slice> runs;
    for (const auto& [first, count] : signals) {
        if (runs.empty() || first > runs.back().first + runs.back().count + widestGap)
            runs.push_back({first, 0});
        runs.back().count = first + count - runs.back().first;
    }
    return runs;
}

} // namespace

Extremes::Extremes(const NodeEntries& nodes, std::size_t signalCount)
    : runs_(publishedRuns(nodes)), stride_(startOfArray(signalCount, std::max<std::size_t>(signalCount, 8))),
      lines_(arrayCount * stride_ * sizeof(double) / sizeof(Line)) {
    clear();
}

void Extremes::record(const double* values) noexcept {
    // Without it, the square of a signal that dies away is subnormal, which some processors take long over.
    constexpr double tiny = 1e-150;
    ++cycles_;
    for (const Slice& run : runs_) {
        onVectors(run.count, [count = run.count, now = values + run.first, lows = array(lowest) + run.first,
                              highs = array(highest) + run.first, sums = array(squares) + run.first] {
            RTLOOP_INDEPENDENT
            for (std::size_t i = 0; i < count; ++i) {
                const double value = now[i], low = lows[i], high = highs[i];
                lows[i] = value < low ? value : low;
                highs[i] = value > high ? value : high;
                sums[i] += (value + tiny) * (value + tiny);
            }
        });
    }
}

void Extremes::takeFrom(Extremes& other) {
    if (other.cycles_ == 0)
        return;
    if (cycles_ == 0) {
        *this = other;
        return other.clear();
    }
    for (const Slice& run : runs_) {
        for (std::size_t i = run.first; i < run.first + run.count; ++i) {
            array(lowest)[i] = std::min(at(lowest, i), other.at(lowest, i));
            array(highest)[i] = std::max(at(highest, i), other.at(highest, i));
            array(squares)[i] += other.at(squares, i);
        }
    }
    cycles_ += other.cycles_;
    other.clear();
}

void Extremes::clear() {
    cycles_ = 0;
    for (const Slice& run : runs_) {
        std::fill_n(array(lowest) + run.first, run.count, INFINITY);
        std::fill_n(array(highest) + run.first, run.count, -INFINITY);
        std::fill_n(array(squares) + run.first, run.count, 0);
    }
}

double Extremes::lowestAt(std::size_t offset) const {
    return at(lowest, offset) <= at(highest, offset) ? at(lowest, offset) : NAN;
}

double Extremes::highestAt(std::size_t offset) const {
    return at(lowest, offset) <= at(highest, offset) ? at(highest, offset) : NAN;
}

double Extremes::rmsAt(std::size_t offset) const {
    const double low = at(lowest, offset), high = at(highest, offset);
    if (std::isnan(at(squares, offset)) || !std::isfinite(low) || !std::isfinite(high))
        return NAN;
    // So that rounding neither moves the rms of a constant, nor lifts that of 0.
    const double least = std::max({0.0, low, -high}), most = std::max(std::fabs(low), std::fabs(high));
    return std::clamp(std::sqrt(at(squares, offset) / static_cast<double>(cycles_)), least, most);
}

} // namespace rtloop
