#include <rtloop/options/Numbers.h>

#include "ArrayFile.h"
#include "Inputs.h"
#include "Purposes.h"
#include "TripleBuffer.h"

namespace rtloop {

/// Adds a burst of tones, one for each actuator, and records them beside the monitors as sums over short spans of time.
/// A cycle so costs one addition for each monitor, however many tones there are. rtloop.orbit does the rest.
class MultitoneBlock final : public Block, public FixedSlopes, public Exciting {
    using Records = TripleBuffer<std::vector<double>>;

    /// docs/how-to/measure-and-invert-a-response-matrix.md lists these three.
    enum Result { run, status, actuator, resultSize };
    enum Status { running, complete, stopped, disabled, abandoned, moved, limited };
    /// A row of the record starts with these. The tones and the monitors follow.
    enum Column { cycles, time, firstTone };

    static constexpr std::size_t spans = 256, mostMonitors = 16384;
    static constexpr double shortestFade = 0.02, longestFade = 1;

    struct State {
        /// It stays so until the tones have faded out.
        bool isPlaying = false;
        Status outcome = running;
        double elapsed = 0, settle = 0, duration = 0, envelope = 0, leaseLeft = 0;
        std::size_t spansBegun = 0;
        std::uint64_t cyclesToSkip = 0;
    };
    /// One actuator's, with the settings as they were at the start.
    struct Burst {
        double amplitude, frequency, phase, level, next;
    };

    void declare(Declaration& node) override {
        node.input(in_, "in", "Command for each actuator");
        node.input(monitors_, "monitors", "Readings whose response is measured").serves(Role::Condition);
        if (const Options::Given* const given = node.options.find("monitors"))
            monitorsSource_ = given->text;
        const std::size_t before = node.inputs.size();
        node.inputList(actuators_, "actuators", "The device outputs that `out` drives, such as daq.ao");
        for (std::size_t index = before; index < node.inputs.size(); ++index)
            node.inputs[index].serves(Role::Condition);
        const Value limit = node.option("limit", Spec::number().positive().required(), "Largest amplitude allowed");
        lease_ = node.option("lease", Spec::number(2).unit("s").range(0.1, 60),
                             "Safety time-out: the tones end this long after the last `start` or `renew`")
                     .number;
        node.parameter(amplitude_, "amplitude", Spec::array().range(0, limit.given ? limit.number : INFINITY),
                       "Peak of each tone, up to `limit`");
        node.parameter(frequency_, "frequency", Spec::array().unit("Hz").range(0, 1e6), "Frequency of each tone");
        node.parameter(phase_, "phase", Spec::array().unit("deg").range(-360, 360), "Starting phase of each sine");
        node.parameter(settle_, "settle", Spec::number(0.2).unit("s").range(shortestFade, 3600),
                       "Settling time before measuring");
        node.parameter(duration_, "duration", Spec::number(1).unit("s").range(1e-4, 36000),
                       "Length of the measurement");
        node.button(start_, "start", "Play one burst, unless one is playing");
        node.button(renew_, "renew", "Restart the tones' safety time-out");
        node.button(stop_, "stop", "End the burst");
        node.output(out_, "out", "in + tones").follows(in_);
        node.giveUnit("amplitude", out_);
        result_.resize(resultSize);
        node.output(result_, "result", "How the last burst ended").flows(Flow::None);
        node.wantsAfterCycle = true;
        node.check([this, rate = node.rate()](const Values& values) {
            for (const double frequency : values[frequency_].array())
                if (frequency >= rate / 2)
                    throw Error("frequency must be below half the rate, " + formatNumber(rate / 2, "Hz"));
        });
    }

    void prepare(Setup& setup) override {
        std::size_t written = 0;
        for (const Input& each : actuators_)
            written += each.size();
        if (written != in_.size())
            throw Error("actuators has " + std::to_string(written) +
                        " elements. Accepted: " + std::to_string(in_.size()) + ", one for each element of in.");
        if (in_.size() > mostChannels || monitors_.size() > mostMonitors)
            throw Error("it is too wide. Accepted: up to " + std::to_string(mostChannels) + " actuators and " +
                        std::to_string(mostMonitors) + " monitors.");
        for (const Parameter* each : {&amplitude_, &frequency_, &phase_})
            fixLength(setup, *each, in_.size());
        setup.keep(state_);
        keepArrays(setup, in_.size(), bursts_);
        columns_ = firstTone + in_.size() + monitors_.size();
    }

    void fitIn(const Surroundings&, Setup&) override {
        for (const Input& each : actuators_)
            if (!each.isWritten())
                throw Error("actuators must be outputs of devices, such as daq.ao");
        records_ = std::make_unique<Records>(std::vector<double>((1 + spans) * columns_));
    }

    void step(const Cycle& cycle) override {
        std::copy_n(in_.data(), out_.size(), out_.data());
        if (!state_.isPlaying || !cycle.enabled)
            return;
        for (std::size_t index = 0; index < out_.size(); ++index)
            out_[index] += bursts_[index].next;
    }

    void relate(const Output&, std::size_t index, Relation& relation) const noexcept override {
        relation.add(in_, index, 1);
    }

    void afterCycle(const Cycle& cycle) noexcept override {
        State& state = state_;
        const bool starts = start_.pressed(), renews = renew_.pressed(), stops = stop_.pressed();
        // ClearFault may have put the state back before any cycle saw the fault.
        if (!state.isPlaying && result_[run] != 0 && result_[status] == running)
            result_[status] = disabled;
        if (state.isPlaying)
            goOn(cycle, renews);
        else if (starts)
            begin();
        else
            return;
        if (stops)
            end(stopped);
        if (!cycle.driven) {
            end(disabled);
            state.envelope = 0;
        }
        prepareTones(cycle);
    }

    void begin() noexcept {
        state_ = {true, running, 0, settle_, duration_, 0, lease_};
        for (std::size_t index = 0; index < in_.size(); ++index)
            bursts_[index] = {amplitude_.array()[index], frequency_.array()[index], phase_.array()[index] / 360,
                              in_[index], 0};
        result_[run] += 1;
        result_[status] = running;
        result_[actuator] = 0;
        std::fill_n(row(0), columns_, 0);
        row(0)[0] = result_[run];
    }

    void goOn(const Cycle& cycle, bool renews) noexcept {
        State& state = state_;
        state.elapsed += cycle.dt;
        state.leaseLeft = renews ? lease_ : state.leaseLeft - cycle.dt;
        if (state.leaseLeft < 0)
            end(abandoned);
        if (state.outcome == running && cycle.driven)
            watchActuators();
        if (state.outcome == running && cycle.driven)
            record(cycle);
    }

    /// The first cause stays.
    void end(Status why, std::size_t culprit = 0) noexcept {
        if (state_.outcome != running)
            return;
        state_.outcome = why;
        result_[actuator] = static_cast<double>(culprit);
    }

    /// The response is that to the tones only if nothing else moves, and if the devices got them whole.
    void watchActuators() noexcept {
        std::size_t index = 0;
        for (const Input& written : actuators_) {
            for (std::size_t element = 0; element < written.size(); ++element, ++index) {
                if (in_[index] != bursts_[index].level)
                    return end(moved, index);
                if (bursts_[index].amplitude != 0 && written[element] != out_[index])
                    return end(limited, index);
            }
        }
    }

    double* row(std::size_t number) noexcept { return records_->draft().data() + number * columns_; }

    void record(const Cycle& cycle) noexcept {
        State& state = state_;
        // The plant has to catch up with the tones after a stall, and the further the longer that was.
        state.cyclesToSkip = std::max(state.cyclesToSkip - (state.cyclesToSkip != 0 ? 1 : 0), cycle.missed);
        const double since = state.elapsed - state.settle;
        if (since < 0)
            return;
        const double part = since / state.duration;
        const std::size_t span = part >= 0 && part < 1 ? static_cast<std::size_t>(part * spans) : spans;
        while (state.spansBegun <= span && state.spansBegun < spans)
            std::fill_n(row(++state.spansBegun), columns_, 0);
        if (span == spans) {
            records_->publish();
            return end(complete);
        }
        if (state.cyclesToSkip != 0)
            return;
        double* const sums = row(1 + span);
        sums[cycles] += 1;
        sums[time] += since;
        for (std::size_t index = 0; index < in_.size(); ++index)
            sums[firstTone + index] += bursts_[index].next;
        const std::size_t firstMonitor = firstTone + in_.size();
        onVectors(monitors_.size(), [to = sums + firstMonitor, from = monitors_.data(), count = monitors_.size()] {
            RTLOOP_INDEPENDENT
            for (std::size_t index = 0; index < count; ++index)
                to[index] += from[index];
        });
        if (monitors_.allMarks() == 0)
            return;
        double* const marked = row(0) + firstMonitor;
        for (std::size_t index = 0; index < monitors_.size(); ++index)
            marked[index] = static_cast<Marks>(marked[index]) | monitors_.marks(index);
    }

    /// The envelope fades in and out, so that the tones make no step.
    void prepareTones(const Cycle& cycle) noexcept {
        State& state = state_;
        const double fade = cycle.cappedDt / std::clamp(state.settle / 2, shortestFade, longestFade);
        state.envelope = std::clamp(state.envelope + (state.outcome == running ? fade : -fade), 0.0, 1.0);
        for (Burst& burst : bursts_)
            if (burst.amplitude != 0)
                burst.next = state.envelope * burst.amplitude *
                             std::sin(2 * M_PI * std::fmod(burst.phase + burst.frequency * state.elapsed, 1));
        if (state.outcome == running || state.envelope != 0)
            return;
        state.isPlaying = false;
        result_[status] = state.outcome;
    }

    void addPvs(PvTable& table) override {
        record_ = &table.add(name() + ":record", Pv::Type::Array);
        record_->setArray({0});
        table.addTemplate("signalVector.template", {{"NAME", record_->name()},
                                                    {"DESC", "The last complete burst"},
                                                    {"NELM", std::to_string((1 + spans) * columns_)}});
        table.add(name() + ":Monitors", Pv::Type::Text).setText(monitorsSource_);
        table.addTemplate("text.template", {{"NAME", name() + ":Monitors"}, {"DESC", "The signal that it records"}});
    }

    void publish(const Published&) override {
        if (records_->take())
            record_->setArray(records_->taken());
    }

    Input in_, monitors_;
    InputList actuators_;
    Output out_, result_;
    Parameter amplitude_, frequency_, phase_, settle_, duration_;
    Button start_, renew_, stop_;
    double lease_ = 0;
    State state_;
    std::vector<Burst> bursts_;
    std::size_t columns_ = 0;
    /// The first row has the burst's number, and each monitor's marks.
    std::unique_ptr<Records> records_;
    Pv* record_ = nullptr;
    /// So that a client can find the monitors' names.
    std::string monitorsSource_;
};

RTLOOP_NODE_TYPE(MultitoneBlock, "multitone",
                 "Passes a vector on, and adds the bounded tones with which `rtloop response` measures a matrix.");

} // namespace rtloop
