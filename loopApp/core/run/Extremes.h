#pragma once

#include <rtloop/options/Names.h>

#include "NodeEntry.h"

namespace rtloop {

/// The lowest and highest value, and the rms, of each published signal element over some cycles.
class Extremes {
public:
    Extremes() = default;
    Extremes(const NodeEntries& nodes, std::size_t signalCount);

    /// Loop thread, after the writes. `values` are all of a program's signals.
    void record(const double* values) noexcept;
    /// Adds the cycles of `other`, and clears it.
    void takeFrom(Extremes& other);
    void clear();

    std::uint64_t cycles() const { return cycles_; }
    /// These leave out the cycles in which the element was NaN. They are NaN if it always was.
    double lowestAt(std::size_t offset) const;
    double highestAt(std::size_t offset) const;
    /// NaN unless the element was finite in every cycle.
    double rmsAt(std::size_t offset) const;

private:
    enum Array { lowest, highest, squares, arrayCount };
    struct alignas(cacheLine) Line {
        double numbers[cacheLine / sizeof(double)];
    };

    double* array(Array which) noexcept { return reinterpret_cast<double*>(lines_.data()) + which * stride_; }
    double at(Array which, std::size_t offset) const {
        return reinterpret_cast<const double*>(lines_.data())[which * stride_ + offset];
    }

    std::vector<Slice> runs_;
    std::size_t stride_ = 0;
    std::vector<Line> lines_;
    std::uint64_t cycles_ = 0;
};

} // namespace rtloop
