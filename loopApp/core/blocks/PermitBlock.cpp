#include <cmath>

#include <rtloop/engine/Block.h>
#include <rtloop/options/Numbers.h>

#include "Extent.h"
#include "RestoreRules.h"

namespace rtloop {

/// It does not fault the loop, which would stop the keep-alive too. Its latch is its `cause` output and is not
/// given to Setup::keep(), so that ClearFault does not give the beam back.
class PermitBlock final : public Block, public Tightenable, public Comparing {
    enum Cause { None, Waveform, ChargeLoss, InvalidInput, SkippedShots };

    void declare(Declaration& node) override {
        waveformSpec_ = &node.input(waveform_, "waveform", "A loss monitor's samples");
        upstreamSpec_ = &node.input(upstream_, "upstream", "Charge at the first current monitor").width(1);
        node.input(downstream_, "downstream", "Charge at the second current monitor").width(1);
        node.input(shot_, "shot", "The shot that these belong to").width(1);
        node.parameter(threshold_, "threshold", Spec::number().positive().required(),
                       "Trip level for a sample's magnitude");
        node.parameter(maxLoss_, "maxLoss", Spec::number().positive().required(), "Trip level for the charge loss");
        node.parameter(maxSkipped_, "maxSkipped", Spec::integer(0).atLeast(0), "Shots in a row that may go unchecked");
        frequency_ =
            node.option("frequency", Spec::number(50).unit("Hz").positive(), "Frequency of the keep-alive signal")
                .number;
        node.button(clearTrip_, "clearTrip", "Clear the latch, if the cause has gone");
        node.output(out_, "out", "1 permits the beam; 0 is latched").logic();
        node.output(cause_, "cause", "Why it dropped. 1 waveform, 2 charge loss, 3 invalid input, 4 skipped shots")
            .alarmsWhenSet(Severity::Major);
        node.output(tripShot_, "tripShot", "The shot in which it last dropped");
        node.output(checked_, "checked", "The last shot that was checked");
        node.output(peak_, "peak", "Largest magnitude in the waveform");
        node.output(loss_, "loss", "upstream - downstream");
        node.output(keepAlive_, "keepAlive", "A square wave between 0 and 1").heartbeat();
        rate_ = node.rate();
        for (InputSpec& input : node.inputs)
            input.serves(InputSpec::Role::Watched);
        for (OutputSpec& output : node.outputs)
            output.flows(OutputSpec::Flow::None);
    }

    void prepare(Setup&) override {
        if (rate_ < 2 * frequency_)
            throw Error("a keep-alive of " + formatNumber(frequency_, "Hz") + " needs a loop of " +
                        formatNumber(2 * frequency_, "Hz") + " or more");
    }

    bool isNoLooser(const Parameter& parameter, const Values& script, const Values& restored) const override {
        const bool isLimit = &parameter == &threshold_ || &parameter == &maxLoss_ || &parameter == &maxSkipped_;
        return isLimit && restored[parameter].number <= script[parameter].number;
    }

    std::vector<Comparison> comparisons(const KnownBounds& known) const override {
        Extent peak = Extent::just(0);
        for (std::size_t index = 0; index < waveform_.size(); ++index) {
            const Extent size = known.of(waveform_, index).magnitude();
            peak = {std::max(peak.lowest, size.lowest), std::max(peak.highest, size.highest)};
        }
        const Extent loss = upstream_.offset() == downstream_.offset()
                                ? Extent::just(0)
                                : known.of(upstream_, 0) + known.of(downstream_, 0).times(-1);
        return {{*waveformSpec_, "the peak of waveform", 0, peak, {}, {"threshold", Extent::just(threshold_)}},
                {*upstreamSpec_,
                 "the difference of the charges",
                 0,
                 loss.magnitude(),
                 {},
                 {"maxLoss", Extent::just(maxLoss_)}}};
    }

    void step(const Cycle& cycle) override {
        const Cause found = examine();
        if (std::isfinite(shot_.value()))
            checked_.set(shot_.value());
        if (clearTrip_.pressed() && found == None)
            cause_.set(None);
        if (found != None && cause_[0] == None) {
            cause_.set(found);
            tripShot_.set(checked_[0]);
        }
        if (cause_[0] != None && out_[0] != 0)
            out_.mark(0, Mark::cut);
        out_.set(cause_[0] == None ? 1 : 0);
        keepAlive_.set(std::fmod(std::floor(static_cast<double>(cycle.tick) * 2 * frequency_ / rate_), 2));
    }

    static bool isAtARail(const Input& in) noexcept {
        Marks all = 0;
        for (std::size_t index = 0; in.mayBeMarked() && index < in.size(); ++index)
            all |= in.marks(index);
        return (all & Mark::rail) != 0;
    }

    Cause examine() {
        double peak = 0;
        for (std::size_t index = 0; index < waveform_.size() && !std::isnan(peak); ++index)
            peak = std::isnan(waveform_[index]) ? NAN : std::max(peak, std::fabs(waveform_[index]));
        const double loss = upstream_.value() - downstream_.value();
        peak_.set(peak);
        loss_.set(loss);
        if (std::isnan(peak) || !std::isfinite(loss) || !std::isfinite(shot_.value()))
            return InvalidInput;
        // At a rail, the true value may be anything.
        if (peak > threshold_ || isAtARail(waveform_))
            return Waveform;
        // More charge downstream than upstream means that a monitor is wrong.
        if (std::fabs(loss) > maxLoss_ || isAtARail(upstream_) || isAtARail(downstream_))
            return ChargeLoss;
        return checked_[0] != 0 && shot_.value() - checked_[0] > 1 + maxSkipped_ ? SkippedShots : None;
    }

    Input waveform_, upstream_, downstream_, shot_;
    const InputSpec *waveformSpec_ = nullptr, *upstreamSpec_ = nullptr;
    Parameter threshold_, maxLoss_, maxSkipped_;
    Button clearTrip_;
    Output out_, cause_, tripShot_, checked_, peak_, loss_, keepAlive_;
    double frequency_ = 0;
    double rate_ = 0;
};

RTLOOP_NODE_TYPE(
    PermitBlock, "permit",
    "Drops and latches a beam permit on a loss, and makes a keep-alive. It is not a certified safety system.");

} // namespace rtloop
