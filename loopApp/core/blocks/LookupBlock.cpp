#include <algorithm>
#include <functional>

#include <rtloop/options/Numbers.h>

#include "ArrayFile.h"
#include "Director.h"
#include "Extent.h"
#include "Inputs.h"

namespace rtloop {

class LookupBlock final : public Block, public Linearizable, public Bounded, public PassesNans {
    enum class Outside { Clamp, Extrapolate, Invalid };

    void declare(Declaration& node) override {
        node.input(in_, "in", "Value to look up");
        const ArrayFile file(node, "file", "x,y");
        file.requireColumns(2, "x and y");
        // Where x will be refused anyway, decimal commas are the likelier cause.
        if (const std::vector<double> x = file.column(0);
            std::adjacent_find(x.begin(), x.end(), std::less_equal()) != x.end() &&
            std::adjacent_find(x.begin(), x.end(), std::greater_equal()) != x.end())
            file.refuseIfInDoubt();
        const auto points = [&](std::size_t column) {
            Spec spec = Spec::array(file.column(column)).length(2, std::clamp<std::size_t>(file.rows(), 4096, 1 << 19));
            return file.given() ? spec : spec.required();
        };
        node.parameter(x_, "x", points(0), "Inputs, rising or falling strictly; unless `file` gives them").bumpless();
        node.parameter(y_, "y", points(1), "Output value at each x").bumpless();
        node.parameter(
            outside_, "outside", Spec::choice({"clamp", "extrapolate", "invalid"}),
            "What to give beyond the ends; with `clamp` the result counts as at a rail, and `invalid` is NaN");
        node.output(out_, "out", "Interpolated linearly")
            .widthOf(in_)
            .flows(Flow::Elementwise)
            .timeless()
            .marksItself();
        node.derive(curve_, [this](const Values& values) { return curveOf(values[x_].array(), values[y_].array()); });
    }

    bool isSureToUse(const Input&, const Values&, const std::vector<double>&) const override { return true; }

    /// With x rising.
    struct Curve {
        std::vector<double> x, y;
        /// The first and the last point at which y is on the move. It is flat outside them.
        std::size_t first = 0, last = 0;
        bool rises = false, falls = false;
        Extent ofY{INFINITY, -INFINITY};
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
        Curve curve = rises ? Curve{x, y} : Curve{{x.rbegin(), x.rend()}, {y.rbegin(), y.rend()}};
        for (std::size_t i = 1; i < x.size(); ++i) {
            if (curve.y[i] == curve.y[i - 1])
                continue;
            curve.first = curve.rises || curve.falls ? curve.first : i - 1;
            curve.last = i;
            (curve.y[i] > curve.y[i - 1] ? curve.rises : curve.falls) = true;
        }
        for (const double value : y)
            curve.ofY = curve.ofY.with(Extent::just(value));
        return curve;
    }

    void fitIn(const Surroundings& graph, Setup&) override { isBehindAController_ = graph.isControlled(in_); }

    void step(const Cycle&) override {
        const Curve& curve = *curve_;
        const double lowest = curve.x[curve.first], highest = curve.x[curve.last];
        bool isAnyBeyond = false;
        for (std::size_t i = 0; i < out_.size(); ++i) {
            out_[i] = lookUp(in_[i]);
            isAnyBeyond |= (in_[i] < lowest) | (in_[i] > highest);
        }
        for (std::size_t i = 0; RTLOOP_RARELY(isAnyBeyond || in_.mayBeMarked()) && i < out_.size(); ++i) {
            out_.mark(i, marksOf(i));
            if (isBehindAController_ && (in_[i] < lowest || in_[i] > highest))
                out_.noteLimit(i);
        }
    }

    /// Beyond a clamped end the curve is taken to go on, unless it has gone flat. A controller's command is no
    /// measurement, and has no true value but its own.
    Marks marksOf(std::size_t i) const noexcept {
        const Curve& curve = *curve_;
        Marks marks = in_.marks(i);
        if (outside_.choice<Outside>() == Outside::Clamp && !isBehindAController_)
            marks |= in_[i] > curve.x.back() ? Mark::high : in_[i] < curve.x.front() ? Mark::low : 0;
        const bool isFlatAbove = curve.last + 1 < curve.x.size() && in_[i] >= curve.x[curve.last];
        const bool isFlatBelow = curve.first > 0 && in_[i] <= curve.x[curve.first];
        if ((marks & Mark::rail & ~((isFlatAbove ? Mark::high : 0) | (isFlatBelow ? Mark::low : 0))) == 0)
            return marks & ~Mark::rail;
        const bool isAtAnEnd = marks & Mark::high ? in_[i] >= curve.x.back() : in_[i] <= curve.x.front();
        return Mark::through(marks, slopeAt(in_[i])) | (curve.rises && curve.falls && !isAtAnEnd ? Mark::eitherWay : 0);
    }

    /// On a flat stretch, that of the whole curve, which shows the way across it.
    double slopeAt(double value) const noexcept {
        const Curve& curve = *curve_;
        const auto between = [&](std::size_t left, std::size_t right) {
            return (curve.y[right] - curve.y[left]) / (curve.x[right] - curve.x[left]);
        };
        if (curve.last == 0)
            return 0;
        const auto begin = curve.x.begin();
        const std::size_t right = std::upper_bound(begin + curve.first + 1, begin + curve.last, value) - begin;
        return curve.y[right] != curve.y[right - 1] ? between(right - 1, right) : between(curve.first, curve.last);
    }

    void relate(const Output&, std::size_t i, Relation& relation) const noexcept override {
        const Curve& curve = *curve_;
        const bool goesOn = outside_.choice<Outside>() == Outside::Extrapolate;
        const double lowest = goesOn && curve.first == 0 ? -INFINITY : curve.x[curve.first];
        const double highest = goesOn && curve.last + 1 == curve.x.size() ? INFINITY : curve.x[curve.last];
        const double value = relation.rest.of(in_, i);
        relation.add(in_, i, slopeAt(value)).within(lowest, highest);
        relation.gives(lookUp(std::min(std::max(value, lowest), highest)));
    }

    void linearize(const Output& out, std::size_t i, LinearForm& form) const override {
        const std::vector<double>&x = curve_->x, &y = curve_->y;
        const LinearForm::Id from = form.of(in_, i), to = form.of(out, i);
        const bool goesOn = outside_.choice<Outside>() == Outside::Extrapolate;
        const double value = in_[i];
        if (curve_->last == 0)
            return;
        if ((value <= x[curve_->first] && !(goesOn && curve_->first == 0)) ||
            (value >= x[curve_->last] && !(goesOn && curve_->last + 1 == x.size())))
            return form.refuseAsLimited(from, to, "is at an end of its curve");
        const auto slopeBefore = [&](auto point) {
            const auto right = point - x.begin();
            return (y[right] - y[right - 1]) / (x[right] - x[right - 1]);
        };
        form.addSlope(to, slopeBefore(std::lower_bound(x.begin() + 1, x.end() - 1, value)),
                      slopeBefore(std::upper_bound(x.begin() + 1, x.end() - 1, value)), from);
    }

    Extent boundsOf(std::size_t i, const KnownBounds& known) const override {
        const Curve& curve = *curve_;
        const Extent in = known.of(in_, i);
        const auto outside = outside_.choice<Outside>();
        if (outside == Outside::Invalid && (in.lowest < curve.x.front() || in.highest > curve.x.back()))
            return {};
        Extent bounds = curve.ofY;
        if (outside == Outside::Clamp && isBehindAController_)
            return bounds;
        if (in.lowest < curve.x.front() && curve.first == 0)
            bounds = bounds.with(Extent::just(curve.y.front()) + Extent{-INFINITY, 0}.times(slopeAt(curve.x.front())));
        if (in.highest > curve.x.back() && curve.last + 1 == curve.x.size())
            bounds = bounds.with(Extent::just(curve.y.back()) + Extent{0, INFINITY}.times(slopeAt(curve.x.back())));
        return bounds;
    }

    double lookUp(double value) const noexcept {
        const std::vector<double>&x = curve_->x, &y = curve_->y;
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
    bool isBehindAController_ = false;
};

RTLOOP_NODE_TYPE(LookupBlock, "lookup", "Looks each element up in a table of points.");

} // namespace rtloop
