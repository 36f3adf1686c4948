// KernelsScalar.cpp again, on vectors. It uses no fused multiply-add, which would round differently.
#include <cmath>

#include "Kernels.h"
#include "KernelsInstructions.h"

#ifdef RTLOOP_VECTOR_CODE

namespace rtloop::simd {
namespace {

/// Several rows share each load of `in`, and keep the adders busy.
template <std::size_t rows, typename Real>
[[gnu::always_inline]] RTLOOP_VECTOR_CODE inline void
multiplyRows(const Real* matrix, std::size_t stride, std::size_t columns, const Real* in, double* out) noexcept {
    using Vector = decltype(load(in));
    constexpr std::size_t width = sizeof(Vector) / sizeof(Real);
    constexpr std::size_t vectors = 64 / sizeof(Vector);
    constexpr std::size_t lanes = vectors * width;

    Real sums[rows] = {};
    std::size_t done = 0;
    if (columns >= lanes / 2) {
        Vector partial[rows][vectors] = {};
        for (; done + lanes <= columns; done += lanes)
            for (std::size_t row = 0; row < rows; ++row)
                for (std::size_t i = 0, at = done; i < vectors; ++i, at += width)
                    partial[row][i] = plus(partial[row][i], times(load(matrix + row * stride + at), load(in + at)));
        if (done + lanes / 2 <= columns) {
            for (std::size_t row = 0; row < rows; ++row)
                for (std::size_t i = 0, at = done; i < vectors / 2; ++i, at += width)
                    partial[row][i] = plus(partial[row][i], times(load(matrix + row * stride + at), load(in + at)));
            done += lanes / 2;
        }
        for (std::size_t row = 0; row < rows; ++row) {
            const Vector* const part = partial[row];
            if constexpr (vectors == 2)
                sums[row] = folded(plus(part[0], part[1]));
            else
                sums[row] = folded(plus(plus(part[0], part[2]), plus(part[1], part[3])));
        }
    }
    for (; done < columns; ++done)
        for (std::size_t row = 0; row < rows; ++row)
            sums[row] += matrix[row * stride + done] * in[done];
    for (std::size_t row = 0; row < rows; ++row)
        out[row] = std::isnan(sums[row]) ? NAN : sums[row];
}

template <typename Real>
RTLOOP_VECTOR_CODE void multiply(const MatrixView<Real>& matrix, const Real* in, double* out, Sweep sweep) noexcept {
    const auto [data, rows, columns, stride] = matrix;
    const std::size_t grouped = rows - rows % rowsAtOnce;
    for (std::size_t done = 0; done < grouped; done += rowsAtOnce) {
        const std::size_t row = sweep == Sweep::Down ? done : grouped - rowsAtOnce - done;
        multiplyRows<rowsAtOnce>(data + row * stride, stride, columns, in, out + row);
    }
    for (std::size_t row = grouped; row < rows; ++row)
        multiplyRows<1>(data + row * stride, stride, columns, in, out + row);
}

RTLOOP_VECTOR_CODE void multiplyPanel(const float* panel, std::size_t columns, const float* in, double* out) noexcept {
    constexpr std::size_t width = sizeof(Floats) / sizeof(float);
    constexpr std::size_t vectors = 8;
    float results[panelRows];
    for (std::size_t first = 0; first < panelRows; first += vectors * width) {
        Floats sums[vectors] = {};
        for (std::size_t column = 0; column < columns; ++column) {
            const Floats factor = repeated(in[column]);
            for (std::size_t i = 0; i < vectors; ++i)
                sums[i] = plus(sums[i], times(load(panel + column * panelRows + first + i * width), factor));
        }
        for (std::size_t i = 0; i < vectors; ++i)
            store(results + first + i * width, withOneNan(sums[i]));
    }
    for (std::size_t row = 0; row < panelRows; ++row)
        out[row] = results[row];
}

#ifdef RTLOOP_VECTOR_DOUBLES

RTLOOP_VECTOR_CODE void filterSection(const Section& section, double* past, const double* in, double* out,
                                      std::size_t channels) noexcept {
    constexpr std::size_t width = sizeof(Doubles) / sizeof(double);
    const auto [b0, b1, b2, a1, a2] = section;
    double* const x1 = past;
    double* const x2 = x1 + channels;
    double* const y1 = x2 + channels;
    double* const y2 = y1 + channels;
    std::size_t i = 0;
    for (; i + width <= channels; i += width) {
        const Doubles x = load(in + i), lastX = load(x1 + i), lastY = load(y1 + i);
        const Doubles y =
            zeroBelow(smallestState, b0 * x + b1 * lastX + b2 * load(x2 + i) - a1 * lastY - a2 * load(y2 + i));
        store(x2 + i, lastX);
        store(x1 + i, x);
        store(y2 + i, lastY);
        store(y1 + i, y);
        store(out + i, y);
    }
    for (; i < channels; ++i) {
        const double x = in[i];
        const double y = flushed(b0 * x + b1 * x1[i] + b2 * x2[i] - a1 * y1[i] - a2 * y2[i]);
        x2[i] = x1[i];
        x1[i] = x;
        y2[i] = y1[i];
        out[i] = y1[i] = y;
    }
}

#endif

} // namespace
} // namespace rtloop::simd

#endif

namespace rtloop {

const Kernels* vectorKernels() noexcept {
#if defined(RTLOOP_VECTOR_DOUBLES)
    static const Kernels kernels{simd::name, simd::multiply<double>, simd::multiply<float>, simd::filterSection,
                                 simd::multiplyPanel};
    return simd::hasVectors() ? &kernels : nullptr;
#elif defined(RTLOOP_VECTOR_CODE)
    // NEON on 32-bit ARM has no doubles.
    static const Kernels kernels{simd::name, scalarKernels.multiply, simd::multiply<float>, scalarKernels.filterSection,
                                 simd::multiplyPanel};
    return simd::hasVectors() ? &kernels : nullptr;
#else
    return nullptr;
#endif
}

} // namespace rtloop
