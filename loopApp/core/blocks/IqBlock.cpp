#include <array>

#include <rtloop/options/Numbers.h>

#include "Conditions.h"
#include "Demodulators.h"
#include "Inputs.h"

namespace rtloop {

class IqBlock final : public Block, public Detector, public Linearizable {
    static constexpr double degree = M_PI / 180;
    static constexpr Marks carried = Mark::stale | Mark::unready | Mark::events;

    struct Stream {
        ToneFit fit;
        Phasor last;
        /// A clipped tone is at the rail only at its peaks, and is wrong in between too.
        double clippedFor = 0;
        bool isReady = false;
    };

    void declare(Declaration& node) override {
        node.input(in_, "in", "A stream in each element, or with `samples` one waveform").serves(Role::Condition);
        node.input(reference_, "reference", "Phase to subtract, in degrees").initial(0).serves(Role::Condition);
        const Spec count = Spec::integer().range(1, 1 << 18);
        samples_ = node.option("samples", Spec(count).range(3, 1 << 18),
                               "For a waveform: the number of samples that span `periods` periods of the tone")
                       .integer();
        periods_ = node.option("periods", Spec::integer(1).range(1, 1 << 18),
                               "For a waveform: the number of periods that `samples` samples span")
                       .integer();
        window_ = node.option("window", count, "For a waveform: samples for each result; by default all").integer();
        for (const char* option : isWaveform() ? std::array{"frequency", "bandwidth"} : std::array{"periods", "window"})
            if (node.options.find(option))
                throw Error(option + std::string(isWaveform() ? "= is for a stream, and samples= for a waveform"
                                                              : "= is for a waveform, and needs samples="));
        if (!isWaveform())
            declareStream(node);
        node.output(i_, "i", "amplitude * cos(phase)");
        node.output(q_, "q", "amplitude * sin(phase)");
        node.output(amplitude_, "amplitude", "Peak value of the tone");
        node.output(phase_, "phase", "Phase of the tone as a cosine, from -180 to 180").unit("deg");
        node.shareUnit({in_, i_, q_, amplitude_});
        for (OutputSpec& output : node.outputs)
            output.flows(isWaveform() ? Flow::Mixed : Flow::Elementwise).marksItself();
    }

    void declareStream(Declaration& node) {
        node.parameter(frequency_, "frequency", Spec::number().unit("Hz").positive(), "Tone frequency, for a stream");
        node.parameter(bandwidth_, "bandwidth", Spec::number(0).unit("Hz").atLeast(0),
                       "Demodulator bandwidth, for a stream; 0 means a fifth of the largest allowed");
        rate_ = frequency_.value().given ? node.rate() : 0;
        node.check([this](const Values& values) {
            const double frequency = values[frequency_].number, bandwidth = values[bandwidth_].number;
            if (!(frequency < rate_ / 2))
                throw Error("frequency=" + formatNumber(frequency, "Hz") + " would alias. Accepted: below " +
                            formatNumber(rate_ / 2, "Hz") + ", half the loop's rate.");
            if (bandwidth > widestAt(frequency))
                throw Error("bandwidth=" + formatNumber(bandwidth, "Hz") + " is too wide for the frequency. " +
                            "Accepted: up to " + formatNumber(widestAt(frequency), "Hz") + ".");
        });
    }

    bool isWaveform() const noexcept { return samples_ != 0; }
    /// Half the way to a constant, or to half the rate.
    double widestAt(double frequency) const noexcept { return std::min(frequency, rate_ / 2 - frequency) / 2; }

    void prepare(Setup& setup) override {
        if (isWaveform())
            prepareWaveform();
        else if (rate_ == 0)
            throw Error("give frequency= for a stream, or samples= and periods= for a waveform");
        const std::size_t width = isWaveform() ? in_.size() / bin_.window() : in_.size();
        if (reference_.size() != 1 && reference_.size() != width)
            throw Error("reference: it has " + std::to_string(reference_.size()) +
                        " elements. Accepted: a scalar, or one for each result, of which there are " +
                        std::to_string(width) + ".");
        for (Output* output : {&i_, &q_, &amplitude_, &phase_})
            output->resize(width);
        keepArrays(setup, isWaveform() ? 0 : width, streams_);
        setup.keep(fitted_);
    }

    void prepareWaveform() {
        const auto text = [](std::size_t number) { return std::to_string(number); };
        if (2 * periods_ % samples_ == 0)
            throw Error("samples=" + text(samples_) + " with periods=" + text(periods_) +
                        " puts the samples whole half periods apart, which cannot tell i from q");
        if (window_ % samples_ != 0)
            throw Error("window=" + text(window_) + " must be a multiple of samples=" + text(samples_));
        if (const std::size_t unit = window_ != 0 ? window_ : samples_; in_.size() % unit != 0)
            throw Error("in: it has " + text(in_.size()) + " elements. Accepted: a multiple of " +
                        (window_ != 0 ? "window=" : "samples=") + text(unit) + ", which a slice can give.");
        bin_.prepare(samples_, periods_, window_ != 0 ? window_ : in_.size());
    }

    void step(const Cycle& cycle) override { isWaveform() ? stepWaveform() : stepStreams(cycle); }

    void stepWaveform() noexcept {
        for (std::size_t index = 0, first = 0; index < i_.size(); ++index, first += bin_.window())
            give(index, bin_.of(in_.data() + first),
                 in_.mayBeMarked() ? allMarksOf(in_.marks() + first, bin_.window()) : 0);
    }

    void stepStreams(const Cycle& cycle) noexcept {
        if (RTLOOP_RARELY(std::exchange(fitted_, frequency_) != frequency_))
            for (Stream& stream : streams_)
                stream.fit = {};
        // In 64 bits that wrap round, the angle is as exact after a year as after a tick.
        const auto perTick = static_cast<std::uint64_t>(frequency_ / rate_ * 0x1p64);
        const double angle = static_cast<double>(perTick * (cycle.tick - 1)) * (2 * M_PI * 0x1p-64);
        const double cosine = std::cos(angle), sine = std::sin(angle);
        const double lag = 1 / (2 * M_PI * (bandwidth_ > 0 ? bandwidth_ : widestAt(frequency_) / 5));
        const double kept = std::exp(-1 / (rate_ * lag));
        for (std::size_t index = 0; index < streams_.size(); ++index) {
            Stream& stream = streams_[index];
            const Marks marks = in_.mayBeMarked() ? in_.marks(index) : 0;
            // An old sample belongs to another angle.
            if (std::isfinite(in_[index]) && !(marks & (Mark::stale | Mark::unready)))
                stream.fit.add(in_[index], cosine, sine, kept);
            const bool isInvalid = !std::isfinite(in_[index]) || stream.fit.hasOverflowed();
            if (RTLOOP_RARELY(stream.fit.hasOverflowed()))
                stream.fit = {};
            stream.clippedFor = marks & Mark::rail ? lag + 1 / frequency_ : stream.clippedFor - 1 / rate_;
            const std::optional<Phasor> result = stream.fit.result();
            const bool wasReady = std::exchange(stream.isReady, result.has_value());
            stream.last = result.value_or(stream.last);
            const Marks readiness = !result ? Mark::unready : wasReady ? 0 : Mark::jump;
            give(index, isInvalid ? Phasor(NAN, NAN) : stream.last,
                 marks | readiness | (stream.clippedFor > 0 ? Mark::rail : 0));
        }
    }

    Phasor turned(Phasor tone, std::size_t index) const noexcept {
        const double angle = reference_[index] * degree;
        return angle == 0 ? tone : tone * Phasor(std::cos(angle), -std::sin(angle));
    }

    /// Clipping lowers the amplitude, and may move the others either way.
    void give(std::size_t index, Phasor tone, Marks marks) noexcept {
        const double amplitude = std::hypot(tone.real(), tone.imag());
        const Phasor result = std::isfinite(amplitude) ? turned(tone, index) : Phasor(NAN, NAN);
        amplitude_[index] = std::isfinite(amplitude) ? amplitude : NAN;
        i_[index] = result.real();
        q_[index] = result.imag();
        phase_[index] = std::arg(result) / degree;
        if (RTLOOP_USUALLY(marks == 0 && !reference_.mayBeMarked()))
            return;
        amplitude_.mark(index, (marks & carried) | (marks & Mark::rail ? Mark::high : 0));
        marks |= reference_.marks(index);
        for (Output* output : {&i_, &q_, &phase_})
            output->mark(index, (marks & carried) | (marks & Mark::rail ? Mark::rail : 0));
    }

    void linearize(const Output& out, std::size_t index, LinearForm& form) const override {
        const LinearForm::Id to = form.of(out, index);
        const Phasor present(i_[index], q_[index]);
        const auto slopeFor = [&](Phasor change) {
            if (&out == &i_ || &out == &q_)
                return &out == &i_ ? change.real() : change.imag();
            return &out == &phase_ ? (change / present).imag() / degree : (change / present).real() * amplitude_[index];
        };
        if (&out != &amplitude_)
            form.add(to, slopeFor(present * Phasor(0, -degree)), form.of(reference_, index));
        if (!isWaveform())
            form.refuse(form.of(in_, index), to, "is demodulated, so its response varies in time");
        for (std::size_t k = 0; k < bin_.window(); ++k)
            form.add(to, slopeFor(turned(bin_.weightOf(k), index)), form.of(in_, index * bin_.window() + k));
    }

    Input in_, reference_;
    Output i_, q_, amplitude_, phase_;
    Parameter frequency_, bandwidth_;
    double rate_ = 0;
    /// The frequency that the fits are of.
    double fitted_ = 0;
    std::vector<Stream> streams_;
    std::size_t samples_ = 0, periods_ = 0, window_ = 0;
    ToneBin bin_;
};

RTLOOP_NODE_TYPE(IqBlock, "iq",
                 "IQ demodulation of a stream, or of a digitiser's waveform in each cycle. The input is taken for "
                 "amplitude * cos(2 pi f t + phase).");

} // namespace rtloop
