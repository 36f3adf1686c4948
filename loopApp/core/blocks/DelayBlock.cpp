#include "History.h"
#include "Stage.h"

namespace rtloop {

class DelayBlock final : public Stage {
    void declare(Declaration& node) override {
        const Value width =
            node.option("width", Spec::integer(1).range(1, mostChannels), "Of `in`, if it comes from a later block");
        node.input(in_, "in", "Signal to delay; it may come from a later block")
            .mayComeLater(width.integer())
            .width(width.given ? width.integer() : 0);
        initial_ = node.option("initial", Spec::number(0), "The output until the first sample arrives").number;
        node.parameter(cycles_, "cycles", Spec::integer(1).range(1, History::longest), "Delay, in cycles");
        history_.declare(node, "maxCycles", cycles_.value().integer());
        node.check([this](const Values& values) { history_.requireRoomFor(values[cycles_].integer()); });
        declareOut(node, "Delayed signal").widthOf(in_);
        node.wantsAfterCycle = true;
    }

    void prepare(Setup& setup) override {
        passBack(setup, in_);
        history_.prepare(setup, in_.size(), initial_);
        setup.keep(wasEnabled_);
    }

    void step(const Cycle& cycle) override {
        const bool takesOver = carriesControl_ && cycle.enabled && !wasEnabled_;
        wasEnabled_ = cycle.enabled;
        for (std::size_t i = 0; i < out_.size(); ++i) {
            if (const double present = takesOver ? reach(i).present : NAN; std::isfinite(present))
                history_.fill(i, present);
            out_[i] = history_.of(i)[static_cast<std::size_t>(cycles_) - 1];
        }
    }

    void afterCycle(const Cycle&) noexcept override { history_.push(in_); }

    Input in_;
    Parameter cycles_;
    double initial_ = 0;
    History history_;
    bool wasEnabled_ = false;
};

RTLOOP_NODE_TYPE(DelayBlock, "delay", "Delays a signal by whole cycles. It is the one way to read a later block.");

} // namespace rtloop
