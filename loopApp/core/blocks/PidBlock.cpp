#include <algorithm>
#include <utility>

#include "Kernels.h"
#include "Stage.h"

namespace rtloop {

/// docs/how-to/tune-a-feedback.md says how it behaves at each kind of change.
class PidBlock final : public Stage {
    enum class Mode { Auto, Manual };
    /// Who decides the output. While it is idle, the output tracks the device.
    enum class Duty { Idle, Auto, Holding, Manual };

    struct Gains {
        double kp = 0;
        double ki = 0;
        double kd = 0;

        bool operator!=(const Gains& other) const { return kp != other.kp || ki != other.ki || kd != other.kd; }
    };
    struct Channel {
        /// In the output's unit, so that a change of ki moves nothing.
        double integral = 0;
        /// Hides a step that no integrator can take over, and falls to 0 within `fadeLeft` seconds.
        double offset = 0;
        double fadeLeft = 0;
        double previousInput = NAN;
        double slope = 0;
        double lastOut = 0;
        double lastManual = 0;
        Duty duty = Duty::Idle;
        bool obeysManual = false;
    };
    /// What one channel has to work with in one cycle.
    struct Situation {
        double error;
        double feedForward;
        /// The narrower of the block's own limits and the device's.
        double min;
        double max;
        /// Where the output is, if this block is not the one that put it there.
        double present;
        double dt;

        double limited(double value) const { return std::min(std::max(value, min), max); }
    };

    void declare(Declaration& node) override {
        node.input(in_, "in", "Measurement");
        node.input(setpoint_, "setpoint", "Value to hold the measurement at").initial(0).matches(in_);
        node.input(feedForward_, "ff", "Feed-forward, added to the output").initial(0).matches(in_);
        manualSpec_ = &node.input(manual_, "manual", "Output in manual mode; until it changes, the output holds")
                           .initial(0)
                           .matches(in_);
        const InputSpec& min =
            node.input(min_, "min", "Lowest output; the limits of the device apply too").optional().matches(in_);
        requireOrdered(node, min, node.input(max_, "max", "Highest output").optional().matches(in_));
        node.input(track_, "track", "Where the output starts from; by default the device's value, or else 0")
            .optional()
            .matches(in_);
        node.parameter(kp_, "kp", Spec::number(0), "Proportional gain: output per input");
        node.parameter(ki_, "ki", Spec::number(0).unit("1/s"), "Integral gain: kp's unit per second");
        node.parameter(kd_, "kd", Spec::number(0), "Derivative gain: kp's unit times seconds");
        node.parameter(derivativeFrequency_, "derivativeFrequency",
                       Spec::number(node.loop.rate > 0 ? node.loop.rate / 10 : 100).unit("Hz").atLeast(1e-6),
                       "Corner of the derivative filter; by default a tenth of the loop's rate");
        node.parameter(mode_, "mode", Spec::choice({"auto", "manual"}), "Whether the feedback acts");
        node.parameter(fade_, "fade", Spec::number(0.1).unit("s").atLeast(0),
                       "Time over which a step is spread; for those that no integrator can take over");
        node.button(goToManual_, "goToManual", "In manual mode, fade to manual");
        declareOut(node, "Control output").widthOf(in_);
        node.output(error_, "error", "setpoint - in").widthOf(in_);
        node.output(integral_, "integral", "The integral term").widthOf(in_);
        node.output(saturated_, "saturated", "Elements at a limit").alarmsWhenSet(Severity::Minor);
    }

    void prepare(Setup& setup) override {
        carriesControl_ = true;
        channels_.resize(in_.size());
        setup.keep(channels_);
        setup.keep(previousGains_);
        setup.keep(hasStepped_);
    }

    void step(const Cycle& cycle) override {
        const Gains gains{kp_, ki_, kd_};
        const bool isManual = mode_.choice<Mode>() == Mode::Manual;
        // A script that starts in manual mode means its value. After a fault, nobody has asked for it.
        const bool askedForManual = goToManual_.pressed() || cycle.tick == cycle.missed + 1;
        const double lag = 1 / (2 * M_PI * derivativeFrequency_);
        int saturated = 0;

        for (std::size_t i = 0; i < channels_.size(); ++i) {
            Channel& channel = channels_[i];
            const Reach behind = reach(i);
            const double ownMin = min_.wired() ? min_[i] : -INFINITY;
            const double ownMax = max_.wired() ? max_[i] : INFINITY;
            const double deviceValue = std::isfinite(behind.present) ? behind.present : 0;
            const Situation now{setpoint_[i] - in_[i],
                                feedForward_[i],
                                std::max(ownMin, behind.min),
                                std::min(ownMax, behind.max),
                                track_.wired() ? track_[i] : deviceValue,
                                cycle.dt};
            differentiate(channel, in_[i], lag, cycle.dt);
            const bool manualMoved = hasStepped_ && manual_[i] != channel.lastManual;
            channel.lastManual = manual_[i];
            channel.obeysManual =
                isManual && (channel.obeysManual || manualMoved || askedForManual || !manualSpec_->parameter);

            const bool isIdle = !cycle.enabled || behind.bypassed;
            double out = NAN;
            if (!(ownMin <= ownMax) || (!isManual && !std::isfinite(now.error + now.feedForward + channel.slope)))
                channel.duty = Duty::Idle;
            else if (isIdle)
                out = idle(channel, now);
            else if (isManual)
                out = manually(channel, now, manual_[i], manualMoved);
            else
                out = automatically(channel, now, gains);

            if (!std::isfinite(out)) {
                out = NAN;
                channel.duty = Duty::Idle;
            } else if (!isIdle) {
                saturated += out <= now.min || out >= now.max;
                channel.lastOut = now.limited(out);
                out = std::clamp(out, ownMin, ownMax);
            }
            out_[i] = out;
            error_[i] = now.error;
            integral_[i] = channel.integral;
        }
        saturated_.set(saturated);
        previousGains_ = gains;
        hasStepped_ = true;
    }

    /// s / (1 + s * lag), by backward differences, which are stable for any time step.
    static void differentiate(Channel& channel, double input, double lag, double dt) noexcept {
        const double slope = (lag * channel.slope + (input - channel.previousInput)) / (lag + dt);
        channel.slope = std::isfinite(slope) ? flushed(slope) : 0;
        channel.previousInput = input;
    }

    static double idle(Channel& channel, const Situation& now) noexcept {
        channel.duty = Duty::Idle;
        channel.integral = channel.offset = 0;
        return now.present;
    }

    void startFading(Channel& channel, double offset) const noexcept {
        channel.offset = fade_ > 0 ? offset : 0;
        channel.fadeLeft = fade_;
    }

    static void keepFading(Channel& channel, double dt) noexcept {
        if (channel.offset == 0)
            return;
        channel.offset = channel.fadeLeft > dt ? channel.offset * (1 - dt / channel.fadeLeft) : 0;
        channel.fadeLeft -= dt;
    }

    double manually(Channel& channel, const Situation& now, double wanted, bool moved) const noexcept {
        const double from = channel.duty == Duty::Idle ? now.present : channel.lastOut;
        const Duty before = std::exchange(channel.duty, channel.obeysManual ? Duty::Manual : Duty::Holding);
        if (channel.duty == Duty::Holding)
            return from;
        if (moved && manualSpec_->parameter && (before == Duty::Holding || before == Duty::Manual))
            channel.offset = 0; // an operator's step is meant
        else if (before != Duty::Manual)
            startFading(channel, from - wanted);
        else
            keepFading(channel, now.dt);
        return wanted + channel.offset;
    }

    double automatically(Channel& channel, const Situation& now, const Gains& gains) const noexcept {
        const auto direct = [&](const Gains& each) {
            return each.kp * now.error - each.kd * channel.slope + now.feedForward;
        };
        const auto law = [&](const Gains& each) { return direct(each) + channel.integral + channel.offset; };
        const auto continueFrom = [&](double out) {
            const double gap = out - direct(gains) - channel.integral;
            if (gains.ki == 0) {
                // Left in the integral, it would stay for ever, and the law would depend on its history.
                startFading(channel, gap);
            } else {
                channel.integral += gap;
                channel.offset = 0;
            }
        };

        if (const Duty before = std::exchange(channel.duty, Duty::Auto); before != Duty::Auto) {
            channel.integral = 0;
            continueFrom(before == Duty::Idle ? now.present : channel.lastOut);
            return law(gains);
        }
        keepFading(channel, now.dt);
        if (gains != previousGains_)
            if (const double before = now.limited(law(previousGains_)); before != now.limited(law(gains)))
                continueFrom(before);
        integrate(channel, now, gains);
        return law(gains);
    }

    /// It integrates up to a limit and no further. Beyond one, it comes back to it as soon as the error turns.
    /// The derivative is left out, or its noise would work as a ratchet.
    static void integrate(Channel& channel, const Situation& now, const Gains& gains) noexcept {
        const double change = gains.ki * now.error * now.dt;
        const double rest = gains.kp * now.error + now.feedForward + channel.offset;
        const double lowest = now.min - rest;
        const double highest = now.max - rest;
        double& integral = channel.integral;
        if (change > 0)
            integral = std::min(std::max(integral, lowest) + change, std::max(integral, highest));
        else if (change < 0)
            integral = std::max(std::min(integral, highest) + change, std::min(integral, lowest));
    }

    Input in_, setpoint_, feedForward_, manual_, min_, max_, track_;
    const InputSpec* manualSpec_ = nullptr;
    Output error_, integral_, saturated_;
    Parameter kp_, ki_, kd_, derivativeFrequency_, mode_, fade_;
    Button goToManual_;
    std::vector<Channel> channels_;
    Gains previousGains_;
    bool hasStepped_ = false;
};

RTLOOP_NODE_TYPE(PidBlock, "pid", "A PID controller, for each element of its input.");

} // namespace rtloop
