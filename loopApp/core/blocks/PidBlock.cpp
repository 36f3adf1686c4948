#include "Inputs.h"
#include "Kernels.h"
#include "ManualRestore.h"

namespace rtloop {

/// Each cycle runs the plain law on all channels. In a cycle in which anything is unusual, a second pass then corrects
/// channel by channel. docs/how-to/tune-a-feedback.md says how it behaves at each kind of change.
class PidBlock final : public ManualRestore {
    /// Who decides the output.
    enum class Duty : char { Idle, Auto, Holding, Manual };
    /// What the engine has said of a channel. One that reaches nothing is never told.
    enum class Say : char { Untold, InControl, Bypassed };

    struct Gains {
        double kp = 0;
        double ki = 0;
        double kd = 0;

        bool operator!=(const Gains& other) const { return kp != other.kp || ki != other.ki || kd != other.kd; }
    };
    /// What only the second pass uses.
    struct Channel {
        /// The output that it goes on from.
        double held = 0;
        double fadeLeft = 0;
        /// Where the limit behind it is, on `side`.
        double edge = NAN;
        signed char side = 0;
        Duty duty = Duty::Idle;
        Say say = Say::Untold;
        bool obeysManual = false;
        bool expectsJump = false;
        /// In the cycle before.
        bool wasIdle = true;
        /// It could not integrate in this cycle, since its measurement is in doubt.
        bool isBlind = false;
    };
    struct State {
        Gains gains;
        /// Every channel is in auto, with nothing fading or pending.
        bool isUsual = false;
        bool isEnabled = false;
        /// It starts with a mode or a manual value that was restored, and never driven.
        bool startsHolding = false;
        std::size_t restrained = 0;
    };

    void declare(Declaration& node) override {
        node.input(in_, "in", "Measurement").serves(Role::Measurement);
        node.input(setpoint_, "setpoint", "Value to hold the measurement at")
            .initial(0)
            .matches(in_)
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
        node.parameter(kp_, "kp", Spec::number(0), "Proportional gain: output per input");
        node.parameter(ki_, "ki", Spec::number(0).unit("1/s"), "Integral gain: kp's unit per second");
        node.parameter(kd_, "kd", Spec::number(0), "Derivative gain: kp's unit times seconds");
        node.parameter(derivativeFrequency_, "derivativeFrequency",
                       Spec::number(node.loop.rate > 0 ? node.loop.rate / 10 : 100).unit("Hz").atLeast(1e-6),
                       "Corner of the derivative filter; by default a tenth of the loop's rate");
        node.parameter(mode_, "mode", Spec::choice({"auto", "manual"}), "Whether the feedback acts");
        node.parameter(fade_, "fade", Spec::number(0.1).unit("s").atLeast(0),
                       "Fade-out time of the bump at a change of mode or gain, when ki is 0");
        node.button(goToManual_, "goToManual", "In manual mode, fade to manual");
        node.output(out_, "out", "Control output").widthOf(in_).flows(Flow::Elementwise).controls().marksItself();
        node.output(error_, "error", "setpoint - in").widthOf(in_).flows(Flow::Elementwise).marksItself();
        node.output(shownIntegral_, "integral", "The integral term").widthOf(in_).flows(Flow::None);
        node.output(saturated_, "saturated", "Elements at a limit").flows(Flow::None).alarmsWhenSet(Severity::Minor);
    }

    void prepare(Setup& setup) override {
        const std::size_t width = in_.size();
        previousInput_.assign(width, NAN);
        keepArrays(setup, width, integral_, increment_, offset_, previousInput_, slope_, channels_);
        setup.keep(state_);
        setpoints_.prepare(setpoint_, width);
        feedForwards_.prepare(feedForward_, width);
        hasLimits_ = min_.wired() || max_.wired();
        mins_.prepare(min_, hasLimits_ ? width : 0, -INFINITY);
        maxes_.prepare(max_, hasLimits_ ? width : 0, INFINITY);
    }

    void step(const Cycle& cycle) override {
        const Gains gains{kp_, ki_, kd_};
        const bool asked = goToManual_.pressed();
        const bool isUsual = state_.isUsual && cycle.enabled && !isManual() && !(gains != state_.gains) &&
                             !(in_.mayBeMarked() && readsAMark());
        if (RTLOOP_RARELY(!isUsual))
            lookBack(cycle, gains);
        hasLimits_ ? runLaw<true>(gains, cycle) : runLaw<false>(gains, cycle);
        if (RTLOOP_RARELY(!isUsual || !allFinite(out_.data(), out_.size())))
            correct(cycle, gains, asked);
        std::copy(integral_.begin(), integral_.end(), shownIntegral_.data());
        saturated_.set(hasLimits_ ? countSaturated() : state_.restrained);
        state_.gains = gains;
    }

    double lag() const noexcept { return 1 / (2 * M_PI * derivativeFrequency_); }

    /// s / (1 + s * lag), by backward differences, which are stable for any time step.
    static double nextSlope(double slope, double change, double lag, double perSpan) noexcept {
        const double next = (lag * slope + change) * perSpan;
        return (std::fabs(next) >= smallestState) & (std::fabs(next) < INFINITY) ? next : 0;
    }

    template <bool HasLimits>
    void runLaw(const Gains& gains, const Cycle& cycle) noexcept {
        const std::size_t width = out_.size();
        const double lag = this->lag();
        const double perSpan = 1 / (lag + cycle.dt);
        const double kp = gains.kp, kd = gains.kd, perError = gains.ki * cycle.cappedDt;
        const double* const in = in_.data();
        const double* const setpoints = setpoints_.of(setpoint_);
        const double* const feedForwards = feedForwards_.of(feedForward_);
        const double* const mins = HasLimits ? mins_.of(min_) : nullptr;
        const double* const maxes = HasLimits ? maxes_.of(max_) : nullptr;
        const double* const offsets = offset_.data();
        double* const integrals = integral_.data();
        double* const increments = increment_.data();
        double* const previous = previousInput_.data();
        double* const slopes = slope_.data();
        double* const errors = error_.data();
        double* const out = out_.data();
        RTLOOP_INDEPENDENT
        for (std::size_t i = 0; i < width; ++i) {
            const double error = errors[i] = setpoints[i] - in[i];
            const double slope = slopes[i] = nextSlope(slopes[i], in[i] - previous[i], lag, perSpan);
            previous[i] = in[i];
            const double rest = kp * error + feedForwards[i] + offsets[i];
            const double before = integrals[i];
            double change = perError * error;
            double integral = before + change;
            if constexpr (HasLimits) {
                // Up to a limit and no further, and back to it as soon as the error turns. The derivative is left
                // out, or its noise would work as a ratchet.
                const double lowest = mins[i] - rest, highest = maxes[i] - rest;
                const double risen = std::min(std::max(before, lowest) + change, std::max(before, highest));
                const double fallen = std::max(std::min(before, highest) + change, std::min(before, lowest));
                integral = change > 0 ? risen : change < 0 ? fallen : before;
                change = std::min(std::max(integral - before, -std::fabs(change)), std::fabs(change));
            }
            integrals[i] = integral;
            increments[i] = change;
            const double law = rest + integral - kd * slope;
            if constexpr (HasLimits)
                out[i] = (std::fabs(law) < INFINITY) & (mins[i] <= maxes[i])
                             ? std::min(std::max(law, mins[i]), maxes[i])
                             : NAN;
            else
                out[i] = law;
        }
    }

    double lowest(std::size_t i) const noexcept { return min_.wired() ? min_[i] : -INFINITY; }
    double highest(std::size_t i) const noexcept { return max_.wired() ? max_[i] : INFINITY; }
    double limited(std::size_t i, double value) const noexcept {
        return std::min(std::max(value, lowest(i)), highest(i));
    }
    /// With the limit behind it too.
    double effective(std::size_t i, double value) const noexcept {
        const Channel& channel = channels_[i];
        return limited(i, channel.side * (value - channel.edge) > 0 ? channel.edge : value);
    }
    double transient(std::size_t i, const Gains& gains) const noexcept {
        return gains.kp * error_[i] - gains.kd * slope_[i];
    }
    double law(std::size_t i, const Gains& gains) const noexcept {
        return transient(i, gains) + feedForward_[i] + integral_[i] + offset_[i];
    }
    Marks errorMarks(std::size_t i) const noexcept { return setpoint_.marks(i) | Mark::through(in_.marks(i), -1); }
    bool tracks(std::size_t i) const noexcept { return track_.wired() && std::isfinite(track_[i]); }

    bool readsAMark() const noexcept {
        Marks all = 0;
        for (std::size_t i = 0; i < out_.size(); ++i)
            all |= in_.marks(i) | setpoint_.marks(i) | feedForward_.marks(i);
        return all != 0;
    }

    bool jumps(std::size_t i) const noexcept {
        return channels_[i].expectsJump || ((errorMarks(i) | feedForward_.marks(i)) & Mark::events) == Mark::jump;
    }

    /// Before the law overwrites the last cycle.
    void lookBack(const Cycle& cycle, const Gains& gains) noexcept {
        for (std::size_t i = 0; i < channels_.size(); ++i) {
            Channel& channel = channels_[i];
            if (channel.duty != Duty::Idle)
                channel.held = effective(i, out_[i]);
            if (jumps(i))
                previousInput_[i] = NAN;
            if (offset_[i] != 0) {
                offset_[i] *= channel.fadeLeft > cycle.cappedDt ? 1 - cycle.cappedDt / channel.fadeLeft : 0;
                channel.fadeLeft -= cycle.cappedDt;
            }
            if (channel.duty == Duty::Auto && gains != state_.gains)
                changeGains(i, gains, cycle);
        }
    }

    /// The output stays what the old gains would have given. While a limit hides the difference, nothing is taken up.
    void changeGains(std::size_t i, const Gains& gains, const Cycle& cycle) noexcept {
        const double slope = nextSlope(slope_[i], in_[i] - previousInput_[i], lag(), 1 / (lag() + cycle.dt));
        const auto with = [&](const Gains& each) {
            return each.kp * (setpoint_[i] - in_[i]) - each.kd * slope + feedForward_[i] + integral_[i] + offset_[i];
        };
        if (const double before = effective(i, with(state_.gains)); before != effective(i, with(gains)))
            add(i, before - with(gains));
    }

    void correct(const Cycle& cycle, const Gains& gains, bool asked) noexcept {
        // A script that starts in manual mode means its value. After a fault, nobody has asked for it.
        const bool written = wasManualWritten();
        const bool obeys =
            asked || written || !manualSpec_->parameter || (cycle.tick == cycle.missed + 1 && !state_.startsHolding);
        state_.isUsual = true;
        state_.isEnabled = cycle.enabled;
        bool allObey = true, anyDrives = false;
        for (std::size_t i = 0; i < channels_.size(); ++i) {
            Channel& channel = channels_[i];
            channel.obeysManual = isManual() && (channel.obeysManual || obeys);
            channel.isBlind = false;
            channel.wasIdle = channel.duty == Duty::Idle;
            const bool isBad =
                !(lowest(i) <= highest(i)) || (!isManual() && !std::isfinite(error_[i] + feedForward_[i]));
            double out = NAN;
            if (!isBad && (!cycle.enabled || channel.say == Say::Bypassed))
                out = idle(i);
            else if (!isBad)
                out = isManual() ? manually(i, written) : automatically(i, gains);
            if (!std::isfinite(out)) {
                idle(i);
                out = NAN;
            }
            out_[i] = channel.duty == Duty::Idle ? out : limited(i, out);
            error_.mark(i, errorMarks(i));
            if (channel.duty != Duty::Idle)
                out_.mark(i, (channel.duty == Duty::Manual ? manual_.marks(i) : 0) |
                                 (isManual() ? 0 : (errorMarks(i) | feedForward_.marks(i)) & Mark::cut));
            channel.expectsJump = false;
            state_.isUsual &= channel.duty == Duty::Auto && offset_[i] == 0 && !channel.isBlind && !channel.wasIdle;
            allObey &= channel.obeysManual;
            anyDrives |= channel.duty == Duty::Manual;
        }
        noteManual(allObey, anyDrives);
    }

    void startHolding(bool holds) noexcept override { state_.startsHolding = holds; }

    double idle(std::size_t i) noexcept {
        Channel& channel = channels_[i];
        channel.duty = Duty::Idle;
        integral_[i] = increment_[i] = offset_[i] = 0;
        return channel.held = tracks(i) ? track_[i] : channel.say == Say::Untold ? 0 : channel.held;
    }

    void startFading(std::size_t i, double offset) noexcept {
        offset_[i] = fade_ > 0 ? offset : 0;
        channels_[i].fadeLeft = fade_;
    }

    double manually(std::size_t i, bool written) noexcept {
        Channel& channel = channels_[i];
        const double from = channel.duty == Duty::Idle ? idle(i) : channel.held;
        const Duty before = std::exchange(channel.duty, channel.obeysManual ? Duty::Manual : Duty::Holding);
        integral_[i] = increment_[i] = 0;
        if (channel.duty == Duty::Holding || (written && (before == Duty::Holding || before == Duty::Manual)))
            offset_[i] = 0; // an operator's step is meant
        else if (before != Duty::Manual)
            startFading(i, from - manual_[i]);
        return channel.duty == Duty::Holding ? from : manual_[i] + offset_[i];
    }

    /// Adds to the law. Without an integrator it must fade, or the law would depend on its history for ever.
    void add(std::size_t i, double amount) noexcept {
        if (ki_ == 0)
            startFading(i, offset_[i] + amount);
        else
            integral_[i] += std::exchange(offset_[i], 0) + amount;
    }

    void startFrom(std::size_t i, double out, const Gains& gains) noexcept {
        channels_[i].duty = Duty::Auto;
        integral_[i] = increment_[i] = offset_[i] = 0;
        add(i, out - law(i, gains));
    }

    double automatically(std::size_t i, const Gains& gains) noexcept {
        Channel& channel = channels_[i];
        if (channel.duty != Duty::Auto) {
            startFrom(i, channel.duty == Duty::Idle ? idle(i) : channel.held, gains);
            return law(i, gains);
        }
        channel.isBlind =
            isInDoubt(errorMarks(i), error_[i]) || (in_.marks(i) & Mark::stale) || (errorMarks(i) & Mark::unready);
        if (channel.isBlind)
            integral_[i] -= std::exchange(increment_[i], 0);
        if (jumps(i))
            add(i, channel.held - (law(i, gains) - increment_[i]));
        return law(i, gains);
    }

    int ownSide(std::size_t i) const noexcept { return out_[i] >= highest(i) ? 1 : out_[i] <= lowest(i) ? -1 : 0; }

    double countSaturated() const noexcept {
        std::size_t count = 0;
        for (std::size_t i = 0; i < channels_.size(); ++i)
            count += (channels_[i].duty != Duty::Idle) & ((ownSide(i) | channels_[i].side) != 0);
        return count;
    }

    void relate(const Output& out, std::size_t i, Relation& relation) const noexcept override {
        if (&out != &out_)
            return;
        const Duty duty = channels_[i].duty;
        if (!isManual())
            relation.add(feedForward_, i, duty == Duty::Auto ? 1 : 0);
        else if (channels_[i].obeysManual)
            relation.add(manual_, i, duty == Duty::Manual ? 1 : 0);
        Relation::Control& control = relation.controls();
        control.rate = isManual() ? 0 : std::fabs(ki_);
        control.increment = increment_[i];
        control.transient = duty == Duty::Auto ? transient(i, state_.gains) : 0;
        control.derivative = duty == Duty::Auto ? -state_.gains.kd * slope_[i] : 0;
        control.lowest = lowest(i);
        control.highest = highest(i);
        control.isMovable = !tracks(i) || !channels_[i].wasIdle;
        control.isBlind = channels_[i].isBlind;
        control.isFading = offset_[i] != 0;
    }

    void shift(const Output&, std::size_t i, double amount, Shift why) noexcept override {
        Channel& channel = channels_[i];
        if (std::isnan(out_[i]) || (why == Shift::Tracking && (tracks(i) || channel.duty != Duty::Idle)))
            return;
        const double wanted = out_[i] + amount;
        const bool takesControl = why == Shift::TakeOver && channel.say == Say::InControl && state_.isEnabled;
        if (channel.duty == Duty::Idle && takesControl && !isManual())
            startFrom(i, wanted, state_.gains);
        else if (channel.duty == Duty::Auto && why == Shift::Limit)
            integral_[i] += ownSide(i) * amount < 0 ? wanted - law(i, state_.gains) : amount;
        else if (channel.duty == Duty::Auto && amount != 0)
            add(i, ownSide(i) * amount < 0 ? wanted - law(i, state_.gains) : amount);
        else if (channel.duty == Duty::Manual && amount != 0)
            startFading(i, wanted - manual_[i]);
        channel.held = out_[i] = channel.duty == Duty::Idle ? wanted : limited(i, wanted);
        shownIntegral_[i] = integral_[i];
        state_.isUsual &= offset_[i] == 0;
    }

    void restrain(const Output&, std::size_t i, const Restraint& restraint) noexcept override {
        Channel& channel = channels_[i];
        state_.restrained += (restraint.side != 0 ? 1 : 0) - (channel.side != 0 ? 1 : 0);
        channel.side = static_cast<signed char>(restraint.side);
        channel.edge = restraint.edge;
        channel.say = restraint.inControl ? Say::InControl : Say::Bypassed;
        state_.isUsual &= restraint.inControl;
    }

    /// While it is limited, the error may go no further in the direction that pushes it there.
    Demand demand(const Input& input, std::size_t i) const noexcept override {
        const Channel& channel = channels_[i];
        const bool isSetpoint = &input == &setpoint_;
        Demand demand{!isManual() && channel.say != Say::Bypassed, isSetpoint ? in_[i] : setpoint_[i]};
        if (channel.duty != Duty::Auto)
            return demand;
        const double gain = ki_ != 0 ? ki_ : kp_;
        // Without an integrator, an error is what holds the output at its limit.
        const double excess = law(i, state_.gains) - effective(i, out_[i]);
        const double spare = ki_ != 0 || channel.isBlind ? error_[i] : excess / gain;
        if (!(channel.isBlind || channel.side * gain * spare > 0 || (hasLimits_ && ownSide(i) * gain * spare > 0)))
            return demand;
        const double beyond = isSetpoint ? spare : -spare;
        (beyond > 0 ? demand.highest : demand.lowest) = input[i] - beyond;
        return demand;
    }

    void expectJump(const Input&, std::size_t i) noexcept override {
        channels_[i].expectsJump = true;
        state_.isUsual = false;
    }

    Input in_, setpoint_, feedForward_;
    Output out_, error_, shownIntegral_, saturated_;
    Parameter kp_, ki_, kd_, derivativeFrequency_;
    Button goToManual_;
    State state_;
    bool hasLimits_ = false;
    /// The integral is in the output's unit, so that a change of ki moves nothing. The offset hides a bump that no
    /// integrator can take up.
    CycleVector<double> integral_, increment_, offset_, previousInput_, slope_;
    Spread setpoints_, feedForwards_, mins_, maxes_;
    Input manual_, min_, max_, track_;
    Parameter fade_;
    std::vector<Channel> channels_;
};

RTLOOP_NODE_TYPE(PidBlock, "pid", "A PID controller, for each element of its input.");

} // namespace rtloop
