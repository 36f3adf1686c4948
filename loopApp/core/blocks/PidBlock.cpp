#include "PidBlock.h"

#include <rtloop/options/Numbers.h>

namespace rtloop {

void PidBlock::declare(Declaration& node) {
    node.input(in_, "in", "Measurement").serves(Role::Measurement);
    setpointSpec_ = &node.input(setpoint_, "setpoint", "Value to hold the measurement at")
                         .initial(0)
                         .matches(in_)
                         .widens()
                         .serves(Role::Setpoint);
    node.input(feedForward_, "ff", "Feed-forward, added to the output").initial(0).matches(in_);
    manualSpec_ = &node.input(manual_, "manual", "Output in manual mode; until it is written, the output holds")
                       .initial(0)
                       .matches(in_);
    const InputSpec& min = node.input(min_, "min", "Lowest output; limits downstream apply too")
                               .optional()
                               .matches(in_)
                               .serves(Role::Condition);
    requireOrdered(node, min,
                   node.input(max_, "max", "Highest output").optional().matches(in_).serves(Role::Condition));
    node.input(track_, "track", "Value to start from; by default the one that makes the transfer bumpless")
        .optional()
        .matches(in_)
        .serves(Role::Condition);
    kps_.schedule.declare(node, kp_, "kp", Spec::number(0), "Proportional gain: output per input", in_,
                          Role::Condition);
    kis_.schedule.declare(node, ki_, "ki", Spec::number(0).unit("1/s"), "Integral gain: kp's unit per second", in_,
                          Role::Condition);
    kds_.schedule.declare(node, kd_, "kd", Spec::number(0), "Derivative gain: kp's unit times seconds", in_,
                          Role::Condition);
    node.parameter(derivativeFrequency_, "derivativeFrequency",
                   Spec::number(node.loop.rate > 0 ? node.loop.rate / 10 : 100).unit("Hz").atLeast(1e-6),
                   "Corner of the derivative filter; by default a tenth of the loop's rate");
    node.parameter(mode_, "mode", Spec::choice({"auto", "manual"}), "Whether the feedback acts");
    declareManualStart(node);
    state_.startsHolding = holdsAtStart_;
    node.parameter(fade_, "fade", Spec::number(0.1).unit("s").atLeast(0),
                   "Fade-out time of the bump at a change of mode or gain, when ki is 0");
    node.button(goToManual_, "goToManual", "In manual mode, fade to the manual value");
    node.parameter(leak_, "leak", Spec::number(0).unit("1/s").atLeast(0), "Rate at which the integral decays to 0");
    node.check([this, rate = node.loop.rate](const Values& values) {
        if (rate > 0 && values[leak_].number > rate / 4)
            throw Error("leak must be at most a quarter of the loop's rate, " + formatNumber(rate / 4, "1/s"));
    });
    node.output(out_, "out", "Control output").widthOf(in_).flows(Flow::Elementwise).controls().marksItself();
    node.output(error_, "error", "setpoint - in").widthOf(in_).flows(Flow::Elementwise).marksItself();
    node.output(integral_, "integral", "The integral term").widthOf(in_).flows(Flow::None);
    node.output(saturated_, "saturated", "Elements at a limit").flows(Flow::None).alarmsWhenSet(Severity::Minor);
    node.shareUnit({in_, setpoint_, error_});
    node.shareUnit({out_, integral_, feedForward_, manual_, min_, max_, track_});
    node.giveUnit("kp", out_, &in_);
    node.giveUnit("ki", out_, &in_, -1);
    node.giveUnit("kd", out_, &in_, 1);
    hasRamp_ = RampTime::isGiven(node);
    ramp_.declare(node, "Ramp time for a change of gain or setpoint. With it, the block has the signal `ramping`");
    node.wantsAfterCycle = true;
}

void PidBlock::prepare(Setup& setup) {
    const std::size_t width = in_.size();
    previousInput_.assign(width, NAN);
    unusual_.assign(width, anything);
    keepArrays(setup, width, increment_, offset_, previousInput_, slope_, unusual_, channels_);
    setup.keep(state_);
    prepareSchedules(setup);
    setpoints_.prepare(setpoint_, width);
    feedForwards_.prepare(feedForward_, width);
    hasLimits_ = min_.wired() || max_.wired();
    areAddedUniform_ = std::max({feedForward_.size(), min_.size(), max_.size()}) == 1;
    mins_.prepare(min_, hasLimits_ ? width : 0, -INFINITY);
    maxes_.prepare(max_, hasLimits_ ? width : 0, INFINITY);
}

void PidBlock::fitIn(const Surroundings& graph, Setup&) {
    for (ChannelGains* each : {&kps_, &kis_, &kds_})
        each->schedule.fitIn(graph);
    mayFinishLater_ = !isScheduled_ && error_.readers() == 0 && !in_.isWritten() && !setpoint_.isWritten();
}

[[gnu::hot]] void PidBlock::step(const Cycle& cycle) {
    const Gains gains{kp_, ki_, kd_};
    const bool asked = goToManual_.pressed();
    const bool isAllUnusual = !cycle.enabled || isManual() || gains != state_.gains;
    if (RTLOOP_RARELY(isAllUnusual | in_.mayBeMarked()))
        findUnusual(isAllUnusual);
    const bool isScheduled = isScheduled_;
    if (RTLOOP_RARELY(isScheduled))
        followSchedules(cycle);
    if (RTLOOP_RARELY(leak_ != 0))
        leak(cycle);
    if (RTLOOP_RARELY(state_.hasUnusual))
        lookBack(cycle);
    state_.gains = gains;
    if (RTLOOP_RARELY(!(RTLOOP_RARELY(isScheduled) ? runScheduledLaw(cycle) : runLaw(gains, cycle))))
        findNonFinite(cycle);
    if (RTLOOP_RARELY(state_.hasUnusual))
        correct(cycle, asked);
    saturated_.set(hasLimits_ ? countSaturated() : state_.restrained);
}

/// A channel whose ki is 0 keeps its integral, since no feedback would make up for the loss.
void PidBlock::leak(const Cycle& cycle) noexcept {
    kept_ = keptBy(leak_, cycle.cappedDt);
    if (kis_.schedule.size() == 1)
        return leakFrom(integral_.data(), integral_.size(), kis_.schedule.at(0) != 0 ? kept_ : 1);
    onVectors(out_.size(),
              [kept = kept_, kis = kis_.schedule.data(), integrals = integral_.data(), width = out_.size()] {
                  RTLOOP_INDEPENDENT
                  for (std::size_t i = 0; i < width; ++i)
                      integrals[i] = flushed(chosen(kis[i] != 0, kept, 1) * integrals[i]);
              });
}

void PidBlock::afterCycle(const Cycle& cycle) noexcept {
    finishLaw(cycle);
}

/// No output depends on a derivative whose gain is 0. It is kept up so that `kd` can be changed with no bump.
void PidBlock::finishLaw(const Cycle& cycle) noexcept {
    if (!std::exchange(isLawUnfinished_, false))
        return;
    const auto findErrors = [this](auto setpoints) {
        PidLaw<>::findErrors(setpoints, in_.data(), error_.data(), out_.size());
    };
    useArrays(setpoint_.size() == 1, findErrors, setpoint_.data());
    runDerivative(cycle);
}

void PidBlock::runDerivative(const Cycle& cycle) noexcept {
    derivative(cycle).run(in_.data(), previousInput_.data(), slope_.data(), out_.size());
}

/// Each array that is left out keeps the others in the cache.
[[gnu::always_inline]] inline bool PidBlock::runLaw(const Gains& gains, const Cycle& cycle) noexcept {
    const PidLaw<> law{out_.size(), {gains.kp},    {gains.kd},       {gains.ki * cycle.cappedDt},
                       in_.data(),  error_.data(), integral_.data(), increment_.data(),
                       out_.data()};
    constexpr NoArray none;
    const double* const slopes = slope_.data();
    const bool isLean = !state_.hasUnusual && areAddedUniform_;
    perError_ = isLean && !hasLimits_ ? law.perError.value : NAN;
    isLawUnfinished_ = isPlainPi();
    if (!isLawUnfinished_)
        runDerivative(cycle);
    const auto runLean = [&](auto setpoints) {
        const Uniform feedForward{feedForward_.value()};
        if (hasLimits_)
            return law.run(setpoints, feedForward, none, slopes, Uniform{lowest(0)}, Uniform{highest(0)});
        return isLawUnfinished_ ? law.run(setpoints, feedForward, none, none, none, none)
                                : law.run(setpoints, feedForward, none, slopes, none, none);
    };
    if (RTLOOP_USUALLY(isLean))
        return useArrays(setpoint_.size() == 1, runLean, setpoint_.data());
    return runFully(law);
}

bool PidBlock::join(FusedPass& pass) noexcept {
    if (!isPlainPi() || saturated_.readers() != 0)
        return false;
    pass.controller = {setpoint_.data(),       setpoint_.size() == 1, feedForward_.data(), kp_, ki_,
                       ki_ != 0 ? leak_ : 0.0, integral_.data(),      out_.data()};
    return true;
}

void PidBlock::leave(const Cycle& cycle, bool isFinite) noexcept {
    perError_ = ki_ * cycle.cappedDt;
    isLawUnfinished_ = true;
    if (!isFinite && !allFinite(out_.data(), out_.size())) {
        findNonFinite(cycle);
        correct(cycle, false);
    }
    saturated_.set(state_.restrained);
}

double PidBlock::countSaturated() noexcept {
    std::size_t count = state_.restrained;
    const auto countWithin = [&, out = out_.data()](auto mins, auto maxes) {
        forEachWhere(
            out_.size(), [=](std::size_t i) { return (out[i] >= maxes[i]) | (out[i] <= mins[i]); },
            [&](std::size_t i) { count += channels_[i].duty != Duty::Idle && channels_[i].side == 0 ? 1 : 0; });
    };
    useArrays(areAddedUniform_, countWithin, mins_.of(min_), maxes_.of(max_));
    return count;
}

Extent PidBlock::boundsOf(std::size_t i, const KnownBounds& known) const {
    if (track_.wired() && !known.of(track_, i).isOneValue())
        return {};
    return {min_.wired() ? known.of(min_, i).lowest : -INFINITY, max_.wired() ? known.of(max_, i).highest : INFINITY};
}

RTLOOP_NODE_TYPE(PidBlock, "pid", "A PID controller, for each element of its input.");

} // namespace rtloop
