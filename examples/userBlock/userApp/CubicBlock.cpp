// A block that describes itself in relate(), so that anti-windup and bumpless transfer pass through it exactly.
#include <rtloop/engine/Block.h>

using namespace rtloop;

class CubicBlock final : public Block {
    void declare(Declaration& node) override {
        node.input(in_, "in", "Field that is asked for");
        node.parameter(cubic_, "cubic", Spec::number(0).atLeast(0), "Extra current for the iron's saturation")
            .bumpless();
        node.parameter(range_, "range", Spec::number(1).positive(), "The input is clamped to this magnitude");
        node.output(out_, "out", "in + cubic * in^3").widthOf(in_).flows(OutputSpec::Flow::Elementwise).timeless();
    }

    void step(const Cycle&) override {
        for (std::size_t i = 0; i < out_.size(); ++i) {
            out_[i] = std::isfinite(in_[i]) ? currentFor(clamped(in_[i])) : NAN;
            if (std::fabs(in_[i]) > range_)
                out_.noteLimit(i);
        }
    }

    void relate(const Output&, std::size_t i, Relation& relation) const noexcept override {
        // Not in_[i]: the engine tries out other values, to find the one that gives the output that it wants.
        const double field = clamped(relation.rest.of(in_, i));
        relation.add(in_, i, 1 + 3 * cubic_ * field * field).within(-range_, range_);
        relation.gives(currentFor(field));
    }

    double clamped(double field) const noexcept { return std::clamp<double>(field, -range_, range_); }
    double currentFor(double field) const noexcept { return field + cubic_ * field * field * field; }

    Input in_;
    Output out_;
    Parameter cubic_, range_;
};

RTLOOP_NODE_TYPE(CubicBlock, "cubic", "Gives the current that a magnet needs for a field.");
