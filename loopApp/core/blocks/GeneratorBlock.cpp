#include <rtloop/engine/Block.h>
#include <rtloop/options/Numbers.h>

#include "ArrayFile.h"
#include "LinearForm.h"
#include "Noise.h"

namespace rtloop {

class GeneratorBlock final : public Block, public Linearizable {
    enum class Shape { Step, Sine, Chirp, Noise, Uniform, Table };
    enum class Sweep { Linear, Log };

    struct Run {
        enum class Phase { Stopped, Starting, Waiting, Playing } phase = Phase::Stopped;
        /// Since the phase began.
        double seconds = 0;
        std::uint64_t ticks = 0;
        /// Summed cycle by cycle, so that a change of frequency leaves the sine continuous.
        double turns = 0;
        Noise noise;
    };
    using Phase = Run::Phase;
    enum class Autostart { First, IfEndless, Never };

    void declare(Declaration& node) override {
        startsItself_ = node.option("autostart", Spec::flag(true),
                                    "Start at the first Enable. An endless shape also starts again after a fault")
                            .flag();
        autostart_ = startsItself_ ? Autostart::First : Autostart::Never;
        node.parameter(shape_, "shape", Spec::choice({"step", "sine", "chirp", "noise", "uniform", "table"}),
                       "What to play; `noise` is Gaussian, and `uniform` is bounded noise");
        node.parameter(amplitude_, "amplitude", Spec::number(1),
                       "Height or peak; for `noise` the rms, and for `table` a factor");
        node.parameter(offset_, "offset", Spec::number(0), "Added to the output; also while stopped");
        node.parameter(frequency_, "frequency", Spec::number(1).unit("Hz").positive(),
                       "Sine frequency, or the chirp's first");
        node.parameter(endFrequency_, "endFrequency", Spec::number(10).unit("Hz").positive(),
                       "Final frequency of the chirp");
        node.parameter(sweep_, "sweep", Spec::choice({"linear", "log"}), "How the frequency of the chirp moves");
        node.parameter(delay_, "delay", Spec::number(0).unit("s").atLeast(0), "Wait after the start");
        node.parameter(duration_, "duration", Spec::number(0).unit("s").atLeast(0),
                       "Stop after this long; 0 is never, which a chirp does not accept");
        node.parameter(seed_, "seed", Spec::integer(1).atLeast(0), "Random seed, applied at each start");
        const ArrayFile file(node, "file", "table");
        file.requireVector();
        const std::size_t room =
            node.option("maxLength", Spec::integer(4096).range(1, longestTable), "Longest table that its PV accepts")
                .integer();
        node.parameter(table_, "table", file.spec({0}).length(1, std::max(room, file.size())),
                       "One value for each tick");
        node.parameter(repeat_, "repeat", Spec::flag(), "Play the table over and over");
        node.button(start_, "start", "Start from the beginning; while disabled, at Enable");
        node.button(stop_, "stop", "Stop, and give the offset");
        node.output(out_, "out", "Generated signal").flows(OutputSpec::Flow::None);
        node.giveUnit("amplitude", out_);
        node.giveUnit("offset", out_);
        node.output(running_, "running", "1 from the start to the end").flows(OutputSpec::Flow::None);
        node.check([this, rate = node.loop.rate](const Values& values) { check(values, rate); });
    }

    void linearize(const Output& out, std::size_t index, LinearForm& form) const override {
        if (&out == &out_ && running_[0] != 0 && shape_.choice<Shape>() != Shape::Step)
            form.moves(form.of(out, index), "is playing");
    }

    void check(const Values& values, double rate) const {
        const auto shape = values[shape_].choice<Shape>();
        const auto requireBelowHalfRate = [&](const std::string& name, double frequency) {
            if (rate > 0 && frequency > rate / 2)
                throw Error(name + "=" + formatNumber(frequency, "Hz") +
                            " would alias. Accepted: up to half the loop's rate, " + formatNumber(rate / 2, "Hz") +
                            ".");
        };
        if (shape == Shape::Sine || shape == Shape::Chirp)
            requireBelowHalfRate("frequency", values[frequency_].number);
        if (shape == Shape::Chirp)
            requireBelowHalfRate("endFrequency", values[endFrequency_].number);
        if (shape == Shape::Chirp && values[duration_].number == 0)
            throw Error("a chirp needs a duration above 0");
    }

    void prepare(Setup& setup) override {
        setup.keep(run_);
        setup.keepThroughFaults(autostart_);
    }

    bool isEndless() const noexcept {
        return duration_ == 0 && (shape_.choice<Shape>() != Shape::Table || repeat_.on());
    }

    void step(const Cycle& cycle) override {
        if (cycle.afresh && autostart_ == Autostart::IfEndless && isEndless())
            run_.phase = Phase::Starting;
        if (start_.pressed()) {
            run_.phase = Phase::Starting;
            autostart_ = startsItself_ ? Autostart::IfEndless : Autostart::Never;
        }
        if (stop_.pressed()) {
            run_.phase = Phase::Stopped;
            autostart_ = Autostart::Never;
        }
        if (cycle.enabled && autostart_ == Autostart::First) {
            run_.phase = Phase::Starting;
            autostart_ = Autostart::IfEndless;
        }
        // What is left of a pulse must not come at the next Enable.
        if (cycle.enabled)
            advance(cycle);
        else if (run_.phase == Phase::Waiting || run_.phase == Phase::Playing)
            run_.phase = isEndless() ? Phase::Starting : Phase::Stopped;
        out_.set(run_.phase == Phase::Playing ? offset_ + amplitude_ * sample() : offset_);
        running_.set(run_.phase == Phase::Waiting || run_.phase == Phase::Playing);
    }

    void advance(const Cycle& cycle) noexcept {
        if (run_.phase == Phase::Stopped)
            return;
        if (run_.phase == Phase::Starting) {
            run_ = {Phase::Waiting, 0, 0, 0, Noise(static_cast<std::uint64_t>(seed_))};
        } else {
            run_.seconds += cycle.dt;
            run_.ticks += 1 + cycle.missed;
            run_.turns += frequency_ * cycle.dt;
            run_.turns -= std::floor(run_.turns);
        }
        // Half a tick makes the comparisons proof against rounding in the sum.
        const double slack = cycle.dt / static_cast<double>(2 * (1 + cycle.missed));
        if (run_.phase == Phase::Waiting && run_.seconds + slack >= delay_)
            run_ = {Phase::Playing, 0, 0, 0, run_.noise};
        const bool tableIsOver =
            shape_.choice<Shape>() == Shape::Table && !repeat_.on() && run_.ticks >= table_.array().size();
        if (run_.phase == Phase::Playing && (tableIsOver || (duration_ > 0 && run_.seconds + slack >= duration_)))
            run_.phase = Phase::Stopped;
    }

    double sample() noexcept {
        switch (shape_.choice<Shape>()) {
        case Shape::Sine:
            return std::sin(2 * M_PI * run_.turns);
        case Shape::Chirp:
            return std::sin(2 * M_PI * chirpTurns(run_.seconds));
        case Shape::Noise:
            return run_.noise.gaussian();
        case Shape::Uniform:
            return 2 * run_.noise.uniform() - 1;
        case Shape::Table:
            return table_.array()[run_.ticks % table_.array().size()];
        default:
            return 1;
        }
    }

    double chirpTurns(double seconds) const noexcept {
        if (sweep_.choice<Sweep>() == Sweep::Linear || frequency_ == endFrequency_)
            return seconds * (frequency_ + (endFrequency_ - frequency_) * seconds / (2 * duration_));
        const double growth = std::log(endFrequency_ / frequency_) / duration_;
        return frequency_ * std::expm1(growth * seconds) / growth;
    }

    static constexpr double longestTable = 1 << 20;

    Parameter shape_, amplitude_, offset_, frequency_, endFrequency_, sweep_, delay_, duration_, seed_, table_, repeat_;
    Button start_, stop_;
    Output out_, running_;
    Run run_;
    bool startsItself_ = false;
    Autostart autostart_ = Autostart::Never;
};

RTLOOP_NODE_TYPE(GeneratorBlock, "generator",
                 "A step, a sine, a chirp, seeded noise or a table. It plays only while the loop is enabled. A disable "
                 "or a fault cancels a pulse, and an endless shape starts again at Enable.");

} // namespace rtloop
