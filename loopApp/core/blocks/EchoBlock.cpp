#include <rtloop/engine/Block.h>

namespace rtloop {

/// Only one change is ever on its way, so what comes back cannot be the echo of an earlier one.
class EchoBlock final : public Block {
    enum class Phase { Off, Resting, Written, Listening };

    void declare(Declaration& node) override {
        node.input(in_, "in", "The input that `out` is wired back to").width(1);
        node.parameter(low_, "low", Spec::number(0), "Low level of the test step");
        node.parameter(high_, "high", Spec::number(1), "High level of the test step");
        node.parameter(threshold_, "threshold", Spec::number(50).unit("%").range(1, 99),
                       "Fraction of the step at which its return is timed");
        node.parameter(rest_, "rest", Spec::number(0).unit("s").range(0, 60), "Pause after an echo, to let it settle");
        node.parameter(timeout_, "timeout", Spec::number(0.1).unit("s").range(1e-6, 60),
                       "Longest wait for an echo. It is also the pause before the first step");
        node.check([this](const Values& values) {
            if (!(values[low_].number < values[high_].number))
                throw Error("low must be below high");
        });
        node.output(out_, "out", "Alternates between low and high").flows(OutputSpec::Flow::None);
        node.output(lost_, "lost", "Steps that had no echo within timeout").flows(OutputSpec::Flow::None);
        node.delayMeasure(delay_);
    }

    void parametersChanged() noexcept override { phase_ = Phase::Off; }

    void step(const Cycle& cycle) override {
        if (!cycle.enabled || phase_ == Phase::Off)
            startOver(cycle);
        if (phase_ == Phase::Written) {
            writtenAt_ = cycle.end;
            phase_ = Phase::Listening;
        }
        if (phase_ == Phase::Listening)
            listen(cycle);
        if (phase_ == Phase::Resting && cycle.start >= restUntil_)
            toggle(cycle);
        out_.set(isHigh_ ? high_ : low_);
    }

    /// Whatever is still on its way has the timeout to die out.
    void startOver(const Cycle& cycle) {
        isHigh_ = false;
        restUntil_ = cycle.start + toNanos(timeout_);
        phase_ = cycle.enabled ? Phase::Resting : Phase::Off;
    }

    bool reads(bool high) const {
        const double share = (in_.value() - low_) / (high_ - low_);
        return (high ? share : 1 - share) >= threshold_ / 100;
    }

    void listen(const Cycle& cycle) {
        if (reads(isHigh_)) {
            delay_.record(cycle.start - writtenAt_);
            restUntil_ = cycle.start + toNanos(rest_);
            phase_ = Phase::Resting;
        } else if (cycle.start - writtenAt_ > toNanos(timeout_)) {
            giveUp(cycle);
        }
    }

    /// An input that is stuck at the next level would pass for an echo within one tick.
    void toggle(const Cycle& cycle) {
        if (!reads(!isHigh_)) {
            isHigh_ = !isHigh_;
            phase_ = Phase::Written;
        } else if (cycle.start - restUntil_ > toNanos(timeout_)) {
            giveUp(cycle);
        }
    }

    void giveUp(const Cycle& cycle) {
        ++lost_[0];
        startOver(cycle);
    }

    Input in_;
    Output out_, lost_;
    Parameter low_, high_, threshold_, rest_, timeout_;
    Measure delay_;
    Phase phase_ = Phase::Off;
    bool isHigh_ = false;
    Nanos writtenAt_ = 0;
    Nanos restUntil_ = 0;
};

RTLOOP_NODE_TYPE(EchoBlock, "echo",
                 "Measures the loop's Delay: steps an output, and times the step's return at an input.");

} // namespace rtloop
