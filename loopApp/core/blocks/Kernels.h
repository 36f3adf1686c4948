// The inner loops of the matrices and filters. There is a set for each kind of processor, and all sets give the same
// bits: they round each product, and add in the same order. So a capture replays exactly on any of them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rtloop {

/// Row by row, at any alignment. Nothing between the end of a row and the start of the next is read.
template <typename Real>
struct MatrixView {
    const Real* data;
    std::size_t rows;
    std::size_t columns;
    /// From the start of one row to that of the next.
    std::size_t stride = columns;
};

/// A panel is this many rows of floats, stored column by column. It takes the fewest instructions to multiply.
constexpr std::size_t panelRows = 64;

/// Which rows are worked out first. It changes no result.
enum class Sweep { Down, Up };

/// Each cycle starts with the rows that the one before ended with, which are still in the nearest cache.
constexpr Sweep sweepOf(std::uint64_t tick) noexcept {
    return tick % 2 == 0 ? Sweep::Down : Sweep::Up;
}

/// (b0 + b1/z + b2/z^2) / (1 + a1/z + a2/z^2)
struct Section {
    double b0, b1, b2, a1, a2;
};

/// Call those on floats under FlushSubnormals, since NEON on 32-bit ARM flushes them in any case.
struct Kernels {
    /// out = matrix * in. Every NaN in `out` has the same bits.
    template <typename Real>
    using Multiply = void(const MatrixView<Real>& matrix, const Real* in, double* out, Sweep sweep) noexcept;

    /// Filters one sample of each channel. `out` may be `in`. `past` is four rows of `channels` numbers: the last two
    /// inputs, then the last two outputs. This is direct form I, whose state keeps its meaning when the coefficients
    /// change.
    using FilterSection = void(const Section& section, double* past, const double* in, double* out,
                               std::size_t channels) noexcept;

    /// The same as Multiply, for one panel. Each row's products are added from the first to the last.
    using MultiplyPanel = void(const float* panel, std::size_t columns, const float* in, double* out) noexcept;

    const char* name;
    Multiply<double>* multiply;
    Multiply<float>* multiplyFloats;
    FilterSection* filterSection;
    MultiplyPanel* multiplyPanel;
};

/// Plain C++, which defines the results.
extern const Kernels scalarKernels;

/// AVX2 or NEON. Null if this processor has neither.
const Kernels* vectorKernels() noexcept;

/// Set-up: the set that RTLOOP_KERNELS names, or else the fastest. The first choice holds for the whole process.
/// Throws Error if this processor has no such set.
const Kernels& chooseKernels();

/// Null until a block has needed them.
const Kernels* chosenKernels() noexcept;

constexpr double smallestState = 1e-200;

/// A state that dies away would otherwise end in subnormal numbers, which some processors take long over.
inline double flushed(double value) noexcept {
    return value > -smallestState && value < smallestState ? 0 : value;
}

} // namespace rtloop
