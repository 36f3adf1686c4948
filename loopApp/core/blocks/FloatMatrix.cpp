#include "FloatMatrix.h"

#include <algorithm>

#include "FlushSubnormals.h"

namespace rtloop {
namespace {

/// The kernels take this many floats at a time, and any further ones singly.
constexpr std::size_t step = 8;
static_assert(FloatMatrix::mostColumns % step == 0);

} // namespace

FloatMatrix::FloatMatrix(const std::vector<double>& numbers, std::size_t columns)
    : rows_(numbers.size() / columns), columns_(columns),
      paddedColumns_(columns < step / 2 ? columns : (columns + step - 1) / step * step) {
    lines_.resize((rows_ * paddedColumns_ * sizeof(float) + sizeof(Line) - 1) / sizeof(Line));
    auto* const floats = reinterpret_cast<float*>(lines_.data());
    const std::size_t inPanels = rows_ - rows_ % panelRows;
    for (std::size_t row = 0; row < inPanels; ++row) {
        float* const panel = floats + (row - row % panelRows) * paddedColumns_;
        for (std::size_t column = 0; column < columns; ++column)
            panel[column * panelRows + row % panelRows] = static_cast<float>(numbers[row * columns + column]);
    }
    for (std::size_t row = inPanels; row < rows_; ++row)
        std::copy_n(&numbers[row * columns], columns, floats + row * paddedColumns_);
}

void FloatMatrix::multiply(const Kernels& kernels, const double* in, double* out, Sweep sweep) const noexcept {
    const FlushSubnormals flush;
    alignas(cacheLine) float narrowed[mostColumns + step];
    // The padding is 0 on both sides, since 0 times an infinity would be NaN.
    std::fill_n(std::copy_n(in, columns_, narrowed), step, 0);
    const auto* const floats = reinterpret_cast<const float*>(lines_.data());
    const std::size_t inPanels = rows_ - rows_ % panelRows;
    for (std::size_t done = 0; done < inPanels; done += panelRows) {
        const std::size_t row = sweep == Sweep::Down ? done : inPanels - panelRows - done;
        kernels.multiplyPanel(floats + row * paddedColumns_, columns_, narrowed, out + row);
    }
    const MatrixView<float> rest{floats + inPanels * paddedColumns_, rows_ - inPanels, paddedColumns_};
    kernels.multiplyFloats(rest, narrowed, out + inPanels, sweep);
}

} // namespace rtloop
