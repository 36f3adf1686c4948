#include <rtloop/options/Numbers.h>

#include <algorithm>
#include <atomic>
#include <complex>

#include "Inputs.h"
#include "LimitWatch.h"
#include "Purposes.h"

namespace rtloop {

/// Adds one tone at a time, and demodulates the signals before and after that point. A measurement is a few
/// segments of whole periods under a Hann window; how well they agree gives the coherence. The engine tells
/// of the limits that it knows. Any other shows as harmonics.
class ExciteBlock final : public Block, public FixedSlopes, public Injector {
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
    enum Clipping { unclipped, limited, distorted };
    /// What is demodulated. The last two are the input's harmonics.
    enum Line { tone, input, output, second, third, lines };
    static constexpr int orderOf[lines] = {1, 1, 1, 2, 3};

    struct Segment {
        Complex line[lines];
        double level[lines] = {};
        Complex reference[lines];
        double weight = 0;
    };
    struct Sums {
        Complex cross[lines];
        double power[lines] = {};
        int segments = 0;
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
        bool missedTicks = false;
        LimitWatch::Finding finding;
        Segment segment;
        Sums sums;
    };

    void declare(Declaration& node) override {
        rate_ = node.rate();
        node.input(in_, "in", "Signal to add the test tone to");
        const Value limit = node.option("limit", Spec::number().positive().required(), "Largest amplitude allowed");
        lease_ = node.option("lease", Spec::number(2).unit("s").range(0.1, 60),
                             "Safety time-out: the tone ends this long after the last `start` or `renew`")
                     .number;
        node.parameter(amplitude_, "amplitude", Spec::number(0).range(0, limit.given ? limit.number : INFINITY),
                       "Peak of the tone, up to `limit`");
        node.parameter(channel_, "channel", Spec::integer(0).atLeast(0), "Element of a vector to excite");
        node.parameter(frequency_, "frequency", Spec::number(rate_ / 100).unit("Hz").range(1e-3, 1e6),
                       "Tone frequency. It is rounded so that a segment is whole cycles");
        node.parameter(periods_, "periods", Spec::integer(2).range(2, 1e6), "Periods in a segment");
        node.parameter(segments_, "segments", Spec::integer(4).range(2, 1000), "Segments to average");
        node.parameter(settle_, "settle", Spec::number(0.2).unit("s").range(0, 3600), "Wait before the first segment");
        node.button(start_, "start", "Measure at one frequency");
        node.button(renew_, "renew", "Restart the tone's safety time-out");
        node.button(stop_, "stop", "End the tone");
        node.output(out_, "out", "in + tone").follows(in_).eases();
        node.output(tone_, "tone", "The test tone alone").flows(Flow::None);
        node.shareUnit({out_, tone_});
        node.giveUnit("amplitude", out_);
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
        if (state.step != Step::Idle && !state.finding && cycle.driven)
            note(watch->check(out_.offset() + state.channel, in_.offset(state.channel)));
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

    void note(LimitWatch::Finding finding) noexcept {
        state_.finding = finding;
        shownFinding_.store(finding, std::memory_order_relaxed);
    }

    void addPvs(PvTable& table) override {
        limitedBy_ = &table.add(name() + ":limitedBy", Pv::Type::Text);
        limitedBy_->setText("");
        table.addTemplate("text.template", {{"NAME", limitedBy_->name()}, {"DESC", "What spoilt the measurement"}});
    }

    void publish(const Published&) override {
        limitedBy_->setText(watch->describe(shownFinding_.load(std::memory_order_relaxed)));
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
        note({});
        watch->restart();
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
        // The window and the phase go by ticks, and a cycle stands in for those that were missed.
        const auto missed = static_cast<double>(cycle.missed);
        state.position += cycle.missed;
        const double part = std::min(static_cast<double>(state.position) / state.length, 1.0);
        const double weight = (1 + missed) * (1 - std::cos(2 * M_PI * part));
        const Complex turn = std::polar(1.0, -2 * M_PI * (state.phase + state.advance * missed));
        const Complex turns[] = {1, turn, turn * turn, turn * turn * turn};
        const double in = in_[state.channel];
        const double values[lines] = {tone_[0], in, out_[state.channel], in, in};
        for (int line = 0; line < lines; ++line) {
            const Complex reference = weight * turns[orderOf[line]];
            state.segment.line[line] += values[line] * reference;
            state.segment.level[line] += values[line] * weight;
            state.segment.reference[line] += reference;
        }
        state.segment.weight += weight;
        if (++state.position >= state.length)
            finishSegment();
    }

    void finishSegment() noexcept {
        Sums& sums = state_.sums;
        Segment& segment = state_.segment;
        for (int line = 0; line < lines; ++line) {
            // Across missed ticks, the window alone would let the working point leak in.
            if (segment.weight > 0)
                segment.line[line] -= segment.level[line] / segment.weight * segment.reference[line];
            sums.cross[line] += segment.line[line] * std::conj(segment.line[tone]);
            sums.power[line] += std::norm(segment.line[line]);
        }
        ++sums.segments;
        state_.disturbed += state_.missedTicks ? 1 : 0;
        startSegment();
        if (--state_.segmentsLeft != 0)
            return;
        result_[inReal] = perTone(input).real();
        result_[inImaginary] = perTone(input).imag();
        result_[outReal] = perTone(output).real();
        result_[outImaginary] = perTone(output).imag();
        result_[coherence] = std::min(coherenceOf(input), coherenceOf(output));
        result_[disturbed] = state_.disturbed;
        result_[clipped] = state_.finding ? limited : isStrong(second) || isStrong(third) ? distorted : unclipped;
        end(complete);
    }

    Complex perTone(Line line) const noexcept {
        const Sums& sums = state_.sums;
        return sums.power[tone] > 0 ? sums.cross[line] / sums.power[tone] : 0;
    }

    double coherenceOf(Line line) const noexcept {
        const Sums& sums = state_.sums;
        const double powers = sums.power[tone] * sums.power[line];
        return powers > 0 ? std::norm(sums.cross[line]) / powers : 0;
    }

    bool isStrong(Line harmonic) const noexcept {
        // Above half the rate it folds back, and may fall within the window's two lines of the tone.
        const double apart = std::fabs(std::remainder((orderOf[harmonic] + 1) * state_.advance, 1)) * state_.length;
        // That noise alone is as coherent
        const double chance = std::pow(1 - coherenceOf(harmonic), state_.sums.segments - 1);
        const double least = std::max(mostOfInput * std::abs(perTone(input)), mostOfTone);
        return apart > 1.5 && chance < 1e-4 && std::abs(perTone(harmonic)) > least;
    }

    /// A harmonic must exceed both. The second keeps a converter's steps from counting where little comes back.
    static constexpr double mostOfInput = 0.05, mostOfTone = 0.01;
    static constexpr double fadeSeconds = 0.02;

    Input in_;
    Output out_, tone_, result_;
    Parameter amplitude_, channel_, frequency_, periods_, segments_, settle_;
    Button start_, renew_, stop_;
    double rate_ = 0, lease_ = 0;
    State state_;
    std::atomic<LimitWatch::Finding> shownFinding_{LimitWatch::Finding{}};
    Pv* limitedBy_ = nullptr;
};

RTLOOP_NODE_TYPE(ExciteBlock, "excite",
                 "Passes a signal on, and adds the bounded tone with which `rtloop bode` measures the loop.");

} // namespace rtloop
