#include <cmath>

#include "Kernels.h"

namespace rtloop {
namespace {

/// The order of additions that every set keeps: 64 bytes of partial sums take whole rounds of products, and then half
/// a round if there is one. They are folded in halves, and the last few products follow one by one.
template <typename Real>
Real dot(const Real* a, const Real* b, std::size_t count) noexcept {
    constexpr std::size_t lanes = 64 / sizeof(Real);
    constexpr std::size_t half = lanes / 2;
    Real sum = 0;
    std::size_t done = 0;
    if (count >= half) {
        Real partial[lanes] = {};
        for (; done + lanes <= count; done += lanes)
            for (std::size_t lane = 0; lane < lanes; ++lane)
                partial[lane] += a[done + lane] * b[done + lane];
        if (done + half <= count) {
            for (std::size_t lane = 0; lane < half; ++lane)
                partial[lane] += a[done + lane] * b[done + lane];
            done += half;
        }
        for (std::size_t width = half; width > 0; width /= 2)
            for (std::size_t lane = 0; lane < width; ++lane)
                partial[lane] += partial[lane + width];
        sum = partial[0];
    }
    for (; done < count; ++done)
        sum += a[done] * b[done];
    return sum;
}

template <typename Real>
void multiply(const MatrixView<Real>& matrix, const Real* in, double* out, Sweep sweep) noexcept {
    for (std::size_t done = 0; done < matrix.rows; ++done) {
        const std::size_t row = sweep == Sweep::Down ? done : matrix.rows - 1 - done;
        const Real sum = dot(matrix.data + row * matrix.stride, in, matrix.columns);
        out[row] = std::isnan(sum) ? NAN : sum;
    }
}

void multiplyPanel(const float* panel, std::size_t columns, const float* in, double* out) noexcept {
    float sums[panelRows] = {};
    for (std::size_t column = 0; column < columns; ++column)
        for (std::size_t row = 0; row < panelRows; ++row)
            sums[row] += panel[column * panelRows + row] * in[column];
    for (std::size_t row = 0; row < panelRows; ++row)
        out[row] = std::isnan(sums[row]) ? NAN : sums[row];
}

void filterSection(const Section& section, double* past, const double* in, double* out, std::size_t channels) noexcept {
    const auto [b0, b1, b2, a1, a2] = section;
    double* const x1 = past;
    double* const x2 = x1 + channels;
    double* const y1 = x2 + channels;
    double* const y2 = y1 + channels;
    for (std::size_t i = 0; i < channels; ++i) {
        const double x = in[i];
        const double y = flushed(b0 * x + b1 * x1[i] + b2 * x2[i] - a1 * y1[i] - a2 * y2[i]);
        x2[i] = x1[i];
        x1[i] = x;
        y2[i] = y1[i];
        out[i] = y1[i] = y;
    }
}

} // namespace

const Kernels scalarKernels{"scalar", multiply<double>, multiply<float>, filterSection, multiplyPanel};

} // namespace rtloop
