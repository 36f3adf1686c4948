#include <algorithm>

#include "Stage.h"

namespace rtloop {

class SwitchBlock final : public Stage {
    void declare(Declaration& node) override {
        node.inputList(choices_, "in", "Signals of one width, and scalars");
        node.input(select_, "select", "Which one, counted from 0; any other value gives NaN").width(1).constant =
            Spec::integer(0).range(0, std::max<double>(choices_.size(), 1) - 1);
        declareOut(node, "Selected signal");
    }

    void prepare(Setup& setup) override {
        out_.resize(commonWidth(choices_));
        for (std::size_t choice = 0; choice < choices_.size(); ++choice)
            if (choices_[choice].size() == out_.size())
                passBack(setup, choices_[choice], choice);
    }

    void step(const Cycle&) override {
        const double select = select_.value();
        const bool isChoice = select >= 0 && select < choices_.size() && select == std::floor(select);
        for (std::size_t i = 0; i < out_.size(); ++i)
            out_[i] = isChoice ? choices_[static_cast<std::size_t>(select)][i] : NAN;
    }

    Reach reachThrough(std::size_t choice, std::size_t element) const noexcept override {
        Reach behind = reach(element);
        behind.bypassed = behind.bypassed || select_.value() != choice;
        return behind;
    }

    InputList choices_;
    Input select_;
};

RTLOOP_NODE_TYPE(SwitchBlock, "switch",
                 "Passes on one of several signals. A `pid` that is not selected tracks the device.");

} // namespace rtloop
