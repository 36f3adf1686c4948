#include "LogicBlock.h"

namespace rtloop {

class CompareBlock final : public LogicBlock {
    void declare(Declaration& node) override {
        node.input(in_, "in", "Signal to compare");
        node.input(threshold_, "threshold", "Level beyond which the output is 1").initial(0).matches(in_);
        node.input(hysteresis_, "hysteresis", "How far back from the threshold it returns to 0").matches(in_).constant =
            Spec::number(0).atLeast(0);
        const Value mode = node.option("mode", Spec::choice({"above", "below"}), "The side on which the output is 1");
        sign_ = mode.integer() == 0 ? 1 : -1;
        declareOut(node, in_, "1 while beyond the threshold");
        node.shareUnit({in_, threshold_, hysteresis_});
    }

    void prepare(Setup& setup) override { keepArrays(setup, in_.size(), isBeyond_); }

    /// How far the input is past the value at which the output would change, counted towards a result of 1.
    double lead(std::size_t i) const noexcept {
        return sign_ * in_[i] - (sign_ * threshold_[i] - (isBeyond_[i] != 0 ? hysteresis_[i] : 0));
    }

    void step(const Cycle&) override {
        for (std::size_t i = 0; i < out_.size(); ++i) {
            const bool isInvalid = !std::isfinite(in_[i]) || !std::isfinite(threshold_[i]) ||
                                   !std::isfinite(hysteresis_[i]) || hysteresis_[i] < 0;
            const Marks marks = in_.mayBeMarked() ? marksOfLead(i) : 0;
            if (!isInvalid && !(marks & Mark::unready))
                isBeyond_[i] = lead(i) > 0 ? 1 : 0;
            const bool isInDoubt = marks & (Mark::eitherWay | (isBeyond_[i] != 0 ? Mark::low : Mark::high));
            give(i, isBeyond_[i] != 0, isInvalid,
                 (marks & (Mark::stale | Mark::unready)) | (isInDoubt ? Mark::rail : 0));
        }
    }

    Marks marksOfLead(std::size_t i) const noexcept {
        return Mark::through(in_.marks(i), sign_) | Mark::through(threshold_.marks(i), -sign_) |
               (isBeyond_[i] != 0 ? hysteresis_.marks(i) : 0);
    }

    void linearize(const Output& out, std::size_t i, LinearForm& form) const override {
        for (const Input* input : {&in_, &threshold_})
            if (lead(i) == 0)
                form.refuse(form.of(*input, i), form.of(out, i),
                            "is at its threshold: move the operating point off it");
    }

    Extent boundsOf(std::size_t i, const KnownBounds& known) const override {
        const Extent past = known.of(in_, i).times(sign_) + known.of(threshold_, i).times(-sign_);
        return {past.lowest > 0 ? 1.0 : 0.0, past.highest > 0 ? 1.0 : 0.0};
    }

    Input in_, threshold_, hysteresis_;
    double sign_ = 1;
    std::vector<std::uint8_t> isBeyond_;
};

RTLOOP_NODE_TYPE(CompareBlock, "compare", "Compares each element with a threshold, with hysteresis.");

} // namespace rtloop
