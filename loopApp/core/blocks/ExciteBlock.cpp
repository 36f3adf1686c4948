#include <rtloop/options/Numbers.h>

#include <algorithm>
#include <complex>

#include "Inputs.h"

namespace rtloop {

/// Adds one tone at a time, and demodulates the signals before and after that point. A measurement is a few
/// segments of whole periods under a Hann window; how well they agree gives the coherence.
class ExciteBlock final : public Block {
    using Complex = std::complex<double>;

    enum class Step { Idle, Settling, Measuring };
    /// The elements of `result`, and the values of its status. docs/how-to/measure-frequency-response.md lists them.
    enum Result {
        run,
        status,
        frequency,
        inReal,
        inImaginary,
        outReal,
        outImaginary,
        coherence,
        disturbed,
        clipped,
        size
    };
    enum Status { running, complete, stopped, disabled, abandoned };

    /// Each array is for the tone, the input and the output, in that order.
    struct Segment {
        Complex line[3];
        double level[3] = {};
        Complex reference;
        double weight = 0;
    };
    struct Sums {
        Complex cross[3];
        double power[3] = {};
    };

    struct State {
        Step step = Step::Idle;
        /// In turns, and turns per tick.
        double phase = 0, advance = 0;
        double amplitude = 0, envelope = 0;
        /// What the next cycle adds.
        double tone = 0;
        double leaseLeft = 0, settleLeft = 0, settle = 0;
        std::size_t channel = 0, length = 0, position = 0;
        int segmentsLeft = 0, retriesLeft = 0, disturbed = 0;
        bool missedTicks = false, clipped = false;
        Segment segment;
        Sums sums;
    };

    void declare(Declaration& node) override {
        rate_ = node.rate();
        node.input(in_, "in", "Signal at which the loop is opened");
        const Value limit = node.option("limit", Spec::number().positive().required(), "Largest amplitude allowed");
        lease_ = node.option("lease", Spec::number(2).unit("s").range(0.1, 60),
                             "The tone ends this long after the last `start` or `renew`")
                     .number;
        node.parameter(amplitude_, "amplitude", Spec::number(0).range(0, limit.given ? limit.number : INFINITY),
                       "Peak of the tone, up to `limit`");
        node.parameter(channel_, "channel", Spec::integer(0).atLeast(0), "Element of a vector to excite");
        node.parameter(frequency_, "frequency", Spec::number(rate_ / 100).unit("Hz").range(1e-3, 1e6),
                       "Of the tone. It is rounded so that a segment is whole cycles");
        node.parameter(periods_, "periods", Spec::integer(2).range(2, 1e6), "Periods in a segment");
        node.parameter(segments_, "segments", Spec::integer(4).range(2, 1000), "Segments to average");
        node.parameter(settle_, "settle", Spec::number(0.2).unit("s").range(0, 3600), "Wait before the first segment");
        node.button(start_, "start", "Measure at one frequency");
        node.button(renew_, "renew", "Let the tone go on for another lease");
        node.button(stop_, "stop", "End the tone");
        node.output(out_, "out", "in + tone").follows(in_).eases();
        node.output(tone_, "tone", "What is added").flows(Flow::None);
        result_.resize(size);
        node.output(result_, "result", "The last measurement, for rtloop bode").flows(Flow::None);
        node.wantsAfterCycle = true;
        node.check([this](const Values& values) {
            if (values[frequency_].number >= rate_ / 2)
                throw Error("frequency must be below half the rate, " + formatNumber(rate_ / 2, "Hz"));
            if (values[channel_].number >= in_.size())
                throw Error("channel must be below the input's width, " + std::to_string(in_.size()));
        });
    }

    void prepare(Setup& setup) override { setup.keep(state_); }

    void step(const Cycle& cycle) override {
        std::copy_n(in_.data(), out_.size(), out_.data());
        tone_.set(cycle.enabled ? state_.tone : 0);
        if (tone_[0] != 0)
            out_[state_.channel] += tone_[0];
    }

    void relate(const Output&, std::size_t index, Relation& relation) const noexcept override {
        relation.add(in_, index, 1);
    }

    void afterCycle(const Cycle& cycle) noexcept override {
        State& state = state_;
        if (state.step == Step::Measuring)
            measure(cycle);
        else if (state.step == Step::Settling)
            settle(cycle);
        state.leaseLeft = renew_.pressed() ? lease_ : state.leaseLeft - cycle.dt;
        if (start_.pressed())
            begin();
        if (stop_.pressed())
            end(stopped);
        if (!cycle.enabled) {
            end(disabled);
            state.envelope = 0;
        }
        if (state.leaseLeft < 0)
            end(abandoned);
        prepareTone(cycle);
    }

    void begin() noexcept {
        State& state = state_;
        const auto channel = static_cast<std::size_t>(channel_);
        if (channel != state.channel || state.envelope == 0)
            state.envelope = state.phase = 0;
        state.channel = channel;
        // Two lines away from half the rate, the window keeps the tone's mirror image out.
        const double length = std::max(std::round(periods_ * rate_ / frequency_), 2 * periods_ + 2);
        state.length = static_cast<std::size_t>(length);
        state.advance = periods_ / length;
        state.amplitude = amplitude_;
        state.step = Step::Settling;
        state.settleLeft = state.settle = std::max<double>(settle_, fadeSeconds);
        state.leaseLeft = lease_;
        state.segmentsLeft = static_cast<int>(segments_);
        state.retriesLeft = 2 * state.segmentsLeft;
        state.disturbed = 0;
        state.clipped = false;
        state.sums = {};
        std::fill(&result_[status], result_.data() + size, 0);
        result_[run] += 1;
        result_[frequency] = state.advance * rate_;
    }

    void end(Status why) noexcept {
        // Not by the step, which ClearFault may have put back.
        if (result_[run] != 0 && result_[status] == running)
            result_[status] = why;
        state_.step = Step::Idle;
    }

    /// The envelope fades in and out, so that the tone makes no step.
    void prepareTone(const Cycle& cycle) noexcept {
        State& state = state_;
        if (state.step == Step::Idle && state.envelope == 0) {
            state.tone = 0;
            return;
        }
        const double wanted = state.step == Step::Idle ? 0 : state.amplitude;
        const double fade = std::max(state.amplitude, state.envelope) * cycle.cappedDt / fadeSeconds;
        state.envelope = std::clamp(wanted, state.envelope - fade, state.envelope + fade);
        if (state.amplitude == 0)
            state.envelope = 0;
        state.phase = std::fmod(state.phase + state.advance * static_cast<double>(1 + cycle.missed), 1);
        state.tone = state.envelope * std::sin(2 * M_PI * state.phase);
    }

    void settle(const Cycle& cycle) noexcept {
        state_.settleLeft -= cycle.dt;
        if (state_.settleLeft > 0 || retry(cycle))
            return;
        state_.step = Step::Measuring;
        startSegment();
    }

    /// A missed tick is a disturbance of the loop: let it die away, and take the segment again.
    bool retry(const Cycle& cycle) noexcept {
        if (cycle.missed == 0 || state_.retriesLeft == 0)
            return false;
        --state_.retriesLeft;
        state_.step = Step::Settling;
        state_.settleLeft = state_.settle / 2;
        return true;
    }

    void startSegment() noexcept {
        state_.position = 0;
        state_.missedTicks = false;
        state_.segment = {};
    }

    void measure(const Cycle& cycle) noexcept {
        State& state = state_;
        if (retry(cycle))
            return;
        state.missedTicks |= cycle.missed != 0;
        const double out = out_[state.channel];
        state.clipped |= out_.wasLimited(state.channel) || (in_.marks(state.channel) & Mark::rail) != 0;
        // The window and the phase go by ticks, and a cycle stands in for those that were missed.
        const auto missed = static_cast<double>(cycle.missed);
        state.position += cycle.missed;
        const double part = std::min(static_cast<double>(state.position) / state.length, 1.0);
        const double weight = (1 + missed) * (1 - std::cos(2 * M_PI * part));
        const Complex reference = std::polar(weight, -2 * M_PI * (state.phase + state.advance * missed));
        const double values[3] = {tone_[0], in_[state.channel], out};
        for (int signal = 0; signal < 3; ++signal) {
            state.segment.line[signal] += values[signal] * reference;
            state.segment.level[signal] += values[signal] * weight;
        }
        state.segment.reference += reference;
        state.segment.weight += weight;
        if (++state.position >= state.length)
            finishSegment();
    }

    void finishSegment() noexcept {
        Sums& sums = state_.sums;
        Segment& segment = state_.segment;
        for (int signal = 0; signal < 3; ++signal) {
            // Across missed ticks, the window alone would let the working point leak in.
            if (segment.weight > 0)
                segment.line[signal] -= segment.level[signal] / segment.weight * segment.reference;
            sums.cross[signal] += segment.line[signal] * std::conj(segment.line[0]);
            sums.power[signal] += std::norm(segment.line[signal]);
        }
        state_.disturbed += state_.missedTicks ? 1 : 0;
        startSegment();
        if (--state_.segmentsLeft != 0)
            return;
        const auto coherenceOf = [&](int signal) {
            const double powers = sums.power[0] * sums.power[signal];
            return powers > 0 ? std::norm(sums.cross[signal]) / powers : 0;
        };
        const double perTone = sums.power[0] > 0 ? 1 / sums.power[0] : 0;
        result_[inReal] = sums.cross[1].real() * perTone;
        result_[inImaginary] = sums.cross[1].imag() * perTone;
        result_[outReal] = sums.cross[2].real() * perTone;
        result_[outImaginary] = sums.cross[2].imag() * perTone;
        result_[coherence] = std::min(coherenceOf(1), coherenceOf(2));
        result_[disturbed] = state_.disturbed;
        result_[clipped] = state_.clipped ? 1 : 0;
        end(complete);
    }

    static constexpr double fadeSeconds = 0.02;

    Input in_;
    Output out_, tone_, result_;
    Parameter amplitude_, channel_, frequency_, periods_, segments_, settle_;
    Button start_, renew_, stop_;
    double rate_ = 0, lease_ = 0;
    State state_;
};

RTLOOP_NODE_TYPE(ExciteBlock, "excite",
                 "Passes a signal on, and adds the bounded tone with which `rtloop bode` measures the loop.");

} // namespace rtloop
