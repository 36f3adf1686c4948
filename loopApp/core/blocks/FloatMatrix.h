#pragma once

#include <vector>

#include <rtloop/rt/Clock.h>

#include "Kernels.h"

namespace rtloop {

/// A matrix in single precision, laid out for the kernels: whole panels, then the other rows padded with zeros.
class FloatMatrix {
public:
    static constexpr std::size_t mostColumns = 512;

    FloatMatrix() = default;
    /// `numbers` holds whole rows.
    FloatMatrix(const std::vector<double>& numbers, std::size_t columns);

    /// out = matrix * in. Whatever would be subnormal in single precision, even a product or a sum, counts as 0.
    void multiply(const Kernels& kernels, const double* in, double* out, Sweep sweep) const noexcept;

private:
    struct alignas(cacheLine) Line {
        float numbers[cacheLine / sizeof(float)];
    };

    std::vector<Line> lines_;
    std::size_t rows_ = 0;
    std::size_t columns_ = 0;
    std::size_t paddedColumns_ = 0;
};

} // namespace rtloop
