#include "LogicBlock.h"

namespace rtloop {

class TimerBlock final : public LogicBlock {
    enum class Mode { OnDelay, OffDelay, Pulse };
    enum class Phase : char { Idle, Timing, Done };

    struct Timer {
        /// By Kahan's sum, so that no rounding gathers.
        double seconds = 0, excess = 0;
        Phase phase = Phase::Idle;
        /// The last level that was known.
        bool isHigh = false;
        EdgeFinder edge;
    };

    void declare(Declaration& node) override {
        node.input(in_, "in", "Level: 0 is low, and any other number is high");
        mode_ = node.option("mode", Spec::choice({"onDelay", "offDelay", "pulse"}), "As TON, TOF and TP of IEC 61131-3")
                    .choice<Mode>();
        node.parameter(duration_, "duration", Spec::number().unit("s").atLeast(0).required(),
                       "Length of the delay or the pulse");
        declareOut(node, in_, "The delayed level, or the pulse");
        node.output(elapsed_, "elapsed", "Time so far, up to the duration")
            .widthOf(in_)
            .unit("s")
            .flows(Flow::Elementwise)
            .marksItself();
    }

    void prepare(Setup& setup) override {
        keepArrays(setup, in_.size(), timers_);
        setup.keep(wasEnabled_);
    }

    void step(const Cycle& cycle) override {
        // What is left of a pulse must not come at the next Enable.
        const bool cancels = std::exchange(wasEnabled_, cycle.enabled) != cycle.enabled && mode_ == Mode::Pulse;
        for (std::size_t i = 0; i < out_.size(); ++i) {
            Timer& timer = timers_[i];
            if (timer.phase == Phase::Timing)
                cancels ? enter(timer, Phase::Idle) : advance(timer, cycle.dt);
            const Level level(in_, i);
            const bool isDeaf = mode_ == Mode::Pulse && timer.phase == Phase::Timing;
            follow(timer, level);
            const bool isTiming = timer.phase == Phase::Timing, isDone = timer.phase == Phase::Done;
            const bool isOn = mode_ == Mode::OnDelay ? isDone : isTiming || (mode_ == Mode::OffDelay && timer.isHigh);
            give(i, isOn, level.isInvalid && !isDeaf, isDeaf ? 0 : level.doubts);
            elapsed_[i] = std::isnan(out_[i]) ? NAN : isDone ? duration_ : timer.seconds;
            if (RTLOOP_RARELY(level.doubts != 0 && !isDeaf))
                elapsed_.mark(i, level.doubts);
        }
    }

    void follow(Timer& timer, const Level& level) const noexcept {
        const bool rises = timer.edge.comesTo(true, level), wasHigh = timer.isHigh;
        timer.isHigh = level.isKnown() ? level.isHigh : wasHigh;
        if (mode_ != Mode::Pulse && timer.isHigh != wasHigh)
            enter(timer, timer.isHigh == (mode_ == Mode::OnDelay) ? Phase::Timing : Phase::Idle);
        else if (mode_ == Mode::Pulse && timer.phase != Phase::Timing && (rises || !timer.isHigh))
            enter(timer, rises ? Phase::Timing : Phase::Idle);
    }

    void enter(Timer& timer, Phase phase) const noexcept {
        timer.seconds = timer.excess = 0;
        timer.phase = phase == Phase::Timing && duration_ == 0 ? Phase::Done : phase;
    }

    void advance(Timer& timer, double dt) const noexcept {
        // A period is not exact as a double, and nor is the duration.
        constexpr double butForRounding = 1 - 1e-14;
        const double added = dt - timer.excess, before = timer.seconds;
        timer.seconds += added;
        timer.excess = (timer.seconds - before) - added;
        if (timer.seconds >= duration_ * butForRounding)
            timer.phase = Phase::Done;
    }

    void linearize(const Output& out, std::size_t i, LinearForm& form) const override {
        if (timers_[i].phase == Phase::Timing)
            form.moves(form.of(out, i), "is timing");
    }

    Extent boundsOf(std::size_t i, const KnownBounds& known) const override {
        return isAlwaysLow(known.of(in_, i)) ? Extent::just(0) : either;
    }

    Input in_;
    Mode mode_ = Mode::OnDelay;
    Parameter duration_;
    Output elapsed_;
    std::vector<Timer> timers_;
    bool wasEnabled_ = false;
};

RTLOOP_NODE_TYPE(TimerBlock, "timer",
                 "An on-delay, an off-delay or a pulse. It counts real time, missed ticks included.");

} // namespace rtloop
