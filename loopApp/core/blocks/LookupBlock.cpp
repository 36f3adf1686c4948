#include <algorithm>

#include <rtloop/engine/Block.h>
#include <rtloop/options/Numbers.h>

#include "ArrayFile.h"

namespace rtloop {

class LookupBlock final : public Block {
    enum class Outside { Clamp, Extrapolate, Invalid };

    void declare(Declaration& node) override {
        node.input(in_, "in", "Value to look up");
        const ArrayFile file(node, "file", "x,y");
        file.requireColumns(2, "x and y");
        const auto points = [&](std::size_t column) {
            Spec spec = Spec::array(file.column(column)).length(2, std::max<std::size_t>(4096, file.rows()));
            return file.given() ? spec : spec.required();
        };
        node.parameter(x_, "x", points(0), "Inputs, rising or falling strictly; unless `file` gives them");
        node.parameter(y_, "y", points(1), "The output at each");
        node.parameter(outside_, "outside", Spec::choice({"clamp", "extrapolate", "invalid"}),
                       "What to give beyond the ends; `invalid` is NaN");
        node.output(out_, "out", "Interpolated linearly").widthOf(in_);
        node.derive(curve_, [this](const Values& values) { return curveOf(values[x_].array(), values[y_].array()); });
    }

    /// With x rising.
    struct Curve {
        std::vector<double> x, y;
    };

    static Curve curveOf(const std::vector<double>& x, const std::vector<double>& y) {
        if (x.size() != y.size())
            throw Error("x has " + std::to_string(x.size()) + " numbers, and y has " + std::to_string(y.size()) +
                        ". To change the length of both, set Hold, write them, and Apply.");
        const bool rises = x.back() > x.front();
        for (std::size_t i = 1; i < x.size(); ++i)
            if (!std::isfinite(x[i] - x[i - 1]) || (rises ? x[i] <= x[i - 1] : x[i] >= x[i - 1]))
                throw Error("x must rise or fall strictly, and point " + std::to_string(i + 1) + " is " +
                            formatNumber(x[i]) + " after " + formatNumber(x[i - 1]));
        return rises ? Curve{x, y} : Curve{{x.rbegin(), x.rend()}, {y.rbegin(), y.rend()}};
    }

    void step(const Cycle&) override {
        for (std::size_t i = 0; i < out_.size(); ++i)
            out_[i] = lookUp(in_[i]);
    }

    double lookUp(double value) const noexcept {
        const auto& [x, y] = *curve_;
        const auto outside = outside_.choice<Outside>();
        const bool isOutside = value < x.front() || value > x.back();
        if (!std::isfinite(value) || (isOutside && outside == Outside::Invalid))
            return NAN;
        if (isOutside && outside == Outside::Clamp)
            return value < x.front() ? y.front() : y.back();
        const auto right = std::upper_bound(x.begin() + 1, x.end() - 1, value) - x.begin();
        return y[right - 1] + (y[right] - y[right - 1]) * ((value - x[right - 1]) / (x[right] - x[right - 1]));
    }

    Input in_;
    Parameter x_, y_, outside_;
    Derived<Curve> curve_;
    Output out_;
};

RTLOOP_NODE_TYPE(LookupBlock, "lookup", "Looks each element up in a table of points.");

} // namespace rtloop
