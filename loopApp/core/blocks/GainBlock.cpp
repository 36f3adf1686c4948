#include "Stage.h"

namespace rtloop {

class GainBlock final : public Stage {
    void declare(Declaration& node) override {
        node.input(in_, "in", "Signal to scale");
        node.parameter(gain_, "gain", Spec::number(1), "Factor");
        node.parameter(offset_, "offset", Spec::number(0), "Added after the factor");
        declareOut(node, "gain * in + offset").widthOf(in_);
    }

    void prepare(Setup& setup) override { passBack(setup, in_); }

    [[gnu::hot]] void step(const Cycle&) override {
        if (RTLOOP_USUALLY(out_.size() == 1))
            return out_.set(gain_ * in_.value() + offset_);
        for (std::size_t i = 0; i < out_.size(); ++i)
            out_[i] = gain_ * in_[i] + offset_;
    }

    Reach reachThrough(std::size_t, std::size_t element) const noexcept override {
        return reach(element).before(gain_, offset_);
    }

    Input in_;
    Parameter gain_, offset_;
};

RTLOOP_NODE_TYPE(GainBlock, "gain", "Scales and shifts a scalar or a vector.");

} // namespace rtloop
