#include "ChannelChoice.h"
#include "Director.h"
#include "Extent.h"
#include "Level.h"
#include "Topology.h"

namespace rtloop {

/// Each cycle scales all deviations by weights that are 0 or 1. Only an element that is bad, or is coming or going,
/// is then looked at by itself. docs/how-to/mask-sensors-and-actuators.md says how it behaves.
class MaskBlock final : public Block, public ChannelChoice, public Linearizable, public Bounded, public PassesNans {
    enum class Flaw : char { None, Invalid, Stale, Frozen };

    struct Channel {
        /// What is left of its last value in `out`, and the time in which that fades.
        double remnant = 0, fadeLeft = 0;
        /// Until a sensor that was bad counts as good again.
        double doubtLeft = 0;
        bool isUsed = true;
        /// No matrix lies between it and a controller, which would integrate whatever stood in for it.
        bool isAlone = false;
    };
    struct State {
        std::size_t masked = 0;
        bool wasEnabled = false;
    };
    struct BadOnes {
        std::size_t count = 0, named = 0;
        Flaw flaw = Flaw::None;
    };

    void declare(Declaration& node) override {
        source_ = &node.input(in_, "in", "The sensors' readings");
        node.input(reference_, "reference", "Subtracted from each, as a reference orbit")
            .initial(0)
            .matches(in_)
            .widens();
        declareChoice(node, use_, in_, "use", "0 masks a sensor");
        maxBad_ = node.option("maxBad", Spec::integer(0).atLeast(0),
                              "How many bad sensors are masked automatically. One more trips the loop")
                      .integer();
        frozenAfter_ = node.option("frozenAfter", Spec::number().unit("s").range(1e-3, 86400),
                                   "A reading that has not changed for this long is bad. By default none is")
                           .number;
        node.parameter(fade_, "fade", Spec::number(1).unit("s").range(0, 3600), "Time to fade a sensor out or in");
        node.output(out_, "out", "in - reference, or 0 where masked").follows(in_).marksItself();
        node.output(used_, "used", "1 for each sensor that is in use").widthOf(in_).flows(Flow::None);
        node.output(bad_, "bad", "Number of selected sensors that are bad")
            .flows(Flow::None)
            .alarmsWhenSet(Severity::Minor);
        node.shareUnit({in_, reference_});
        node.wantsAfterCycle = true;
    }

    void prepare(Setup& setup) override {
        const std::size_t width = in_.size();
        if (maxBad_ >= width)
            throw Error("maxBad=" + std::to_string(maxBad_) + " would let it run with no sensor. Accepted: up to " +
                        std::to_string(width - 1) + ".");
        weights_.assign(width, 1);
        wanted_.assign(width, NAN);
        keepArrays(setup, width, weights_, wanted_, last_, means_, isDue_, channels_);
        // ClearFault must not make a frozen sensor good.
        for (std::vector<double>* each : {&previous_, &sameFor_}) {
            each->resize(std::isnan(frozenAfter_) ? 0 : width);
            if (!each->empty())
                setup.keepThroughFaults(*each);
        }
        setup.keep(state_);
        references_.prepare(reference_, width);
        uses_.prepare(use_, width);
    }

    void fitIn(const Surroundings& graph, Setup&) override {
        if (graph.commands(out_) && graph.isControlled(in_))
            throw Error("it lies behind a controller, where 0 is a command. For actuators, use a switchoff block");
        for (std::size_t i = 0; i < out_.size(); ++i) {
            channels_[i].isAlone = dynamic_cast<const Topology&>(graph).isMeasuredAlone(out_.offset() + i);
            isAnyAlone_ |= channels_[i].isAlone;
        }
    }

    void step(const Cycle& cycle) override {
        const std::size_t width = out_.size();
        onVectors(width, [width, in = in_.data(), references = references_.of(reference_), weights = weights_.data(),
                          out = out_.data()] {
            RTLOOP_INDEPENDENT
            for (std::size_t i = 0; i < width; ++i)
                out[i] = chosen(weights[i] == 0, 0, in[i] - references[i]);
        });
        findDue();
        // Until the outputs follow the law, there is nothing to fade.
        const bool isActing = std::exchange(state_.wasEnabled, cycle.enabled) && cycle.enabled;
        BadOnes bad;
        forEachSet(isDue_.data(), width, [&](std::size_t i) { attend(i, cycle, isActing, bad); });
        bad_.set(bad.count);
        if (RTLOOP_RARELY(bad.count > maxBad_) && cycle.enabled && !loopHasFaulted())
            report(bad);
        else if (RTLOOP_RARELY(state_.masked == width) && cycle.enabled && !isAnyAlone_)
            trip("every sensor is masked");
    }

    void findDue() noexcept {
        const auto makeDue = [this](std::size_t i) { isDue_[i] = 1; };
        forEachWhere(
            out_.size(),
            [out = out_.data(), uses = uses_.of(use_), wanted = wanted_.data()](std::size_t i) {
                return !(std::fabs(out[i]) < INFINITY) | (uses[i] != wanted[i]);
            },
            makeDue);
        for (const Input* input : {&in_, &reference_, &use_}) {
            if (input->size() == out_.size() && input->mayBeMarked())
                forEachSet(input->marks(), input->size(), makeDue);
            else if (input->allMarks() != 0)
                std::fill(isDue_.begin(), isDue_.end(), 1);
        }
    }

    Flaw flawOf(std::size_t i) const noexcept {
        return !std::isfinite(in_[i])                             ? Flaw::Invalid
               : in_.marks(i) & Mark::stale                       ? Flaw::Stale
               : !sameFor_.empty() && sameFor_[i] >= frozenAfter_ ? Flaw::Frozen
                                                                  : Flaw::None;
    }

    void attend(std::size_t i, const Cycle& cycle, bool isActing, BadOnes& bad) noexcept {
        Channel& channel = channels_[i];
        const Level use(use_, i);
        wanted_[i] = use_[i];
        const Flaw flaw = use.isHigh ? flawOf(i) : Flaw::None;
        const bool mayDoubt = use.isHigh && isActing;
        channel.doubtLeft = !mayDoubt ? 0 : flaw != Flaw::None ? fade_ : channel.doubtLeft - cycle.dt;
        const bool isBad = flaw != Flaw::None || channel.doubtLeft > 0;
        if (isBad && (bad.count++ == 0 || bad.flaw == Flaw::None)) {
            bad.named = i;
            bad.flaw = flaw;
        }

        const bool isUsed = use.isInvalid || (use.isHigh && !(isBad && maxBad_ > 0));
        const double seconds = isActing && !channel.isAlone ? fade_ : 0.0;
        Marks marks = use.doubts;
        if (std::exchange(channel.isUsed, isUsed) != isUsed) {
            marks |= isActing && !(isUsed && seconds > 0) ? Mark::jump : 0;
            isUsed ? --state_.masked : ++state_.masked;
            if (!isUsed)
                leave(i, seconds);
        } else if (isActing && seconds == 0 && (isUsed ? weights_[i] < 1 : channel.remnant != 0 && !channel.isAlone)) {
            marks |= Mark::jump; // `fade` has just become 0
        }
        if (isUsed || !channel.isAlone)
            fade(i, seconds, cycle.cappedDt);

        const double deviation = use.isInvalid ? NAN : isUsed ? weights_[i] * (in_[i] - reference_[i]) : 0;
        out_[i] = deviation + channel.remnant;
        used_[i] = isUsed ? 1 : 0;
        if (isUsed)
            marks |= (in_.marks(i) | Mark::through(reference_.marks(i), -1)) & ~Mark::limited;
        else if (channel.isAlone)
            marks |= Mark::stale;
        out_.mark(i, marks);
        isDue_[i] = isBad || channel.remnant != 0 || (isUsed ? weights_[i] < 1 : channel.isAlone);
    }

    /// One sample's noise, held while it fades, would be integrated. So it leaves what both its mean and its last
    /// value agree on.
    void leave(std::size_t i, double seconds) noexcept {
        Channel& channel = channels_[i];
        const double agreed = clamped(means_[i], std::min(last_[i], 0.0), std::max(last_[i], 0.0));
        channel.remnant = channel.isAlone ? last_[i] : agreed;
        channel.fadeLeft = seconds;
        weights_[i] = 0;
    }

    void fade(std::size_t i, double seconds, double dt) noexcept {
        Channel& channel = channels_[i];
        channel.remnant = seconds > 0 && channel.fadeLeft > dt ? channel.remnant * (1 - dt / channel.fadeLeft) : 0;
        channel.fadeLeft -= dt;
        if (channel.isUsed)
            weights_[i] = seconds > 0 ? std::min(weights_[i] + dt / seconds, 1.0) : 1;
    }

    void afterCycle(const Cycle& cycle) noexcept override {
        const std::size_t width = out_.size();
        const double share = cycle.cappedDt / std::max<double>(fade_, cycle.cappedDt);
        onVectors(width, [width, share, out = out_.data(), last = last_.data(), means = means_.data()] {
            RTLOOP_INDEPENDENT
            for (std::size_t i = 0; i < width; ++i) {
                last[i] = chosen(std::fabs(out[i]) < INFINITY, out[i], last[i]);
                means[i] = flushed(means[i] + share * (last[i] - means[i]));
            }
        });
        if (!sameFor_.empty())
            findFrozen(cycle.cappedDt);
    }

    /// A stall adds little to the time, since it does not show that a reading has stood still.
    void findFrozen(double dt) noexcept {
        const std::size_t width = out_.size();
        double* const sameFor = sameFor_.data();
        onVectors(width, [width, dt, sameFor, in = in_.data(), previous = previous_.data()] {
            RTLOOP_INDEPENDENT
            for (std::size_t i = 0; i < width; ++i) {
                sameFor[i] = chosen(in[i] == previous[i], sameFor[i] + dt, 0);
                previous[i] = in[i];
            }
        });
        forEachWhere(
            width, [sameFor, after = frozenAfter_](std::size_t i) { return sameFor[i] >= after; },
            [this](std::size_t i) { isDue_[i] = 1; });
    }

    void report(const BadOnes& bad) noexcept {
        FixedText many, flaw;
        if (maxBad_ > 0)
            many.assign(bad.count, " sensors are bad, above maxBad=", maxBad_, ": ");
        if (bad.flaw == Flaw::Invalid)
            flaw.assign("is ", in_[bad.named], in_.originOfNan(bad.named).view());
        else if (bad.flaw == Flaw::Frozen)
            flaw.assign("has not changed for ", frozenAfter_, " s");
        else
            flaw.assign("is stale");
        trip(many.view(), "element ", bad.named, " of ", source_->source.empty() ? "in" : source_->source.c_str(),
             in_.bracketedName(bad.named).view(), " ", flaw.view());
    }

    void relate(const Output&, std::size_t i, Relation& relation) const noexcept override {
        if (!channels_[i].isUsed)
            return;
        relation.add(in_, i, weights_[i]);
        relation.add(reference_, i, -weights_[i]);
    }

    void linearize(const Output& out, std::size_t i, LinearForm& form) const override {
        if (&out != &out_)
            return;
        const Channel& channel = channels_[i];
        const LinearForm::Id to = form.of(out, i), from = form.of(in_, i);
        form.add(to, weights_[i], from);
        form.add(to, -weights_[i], form.of(reference_, i));
        form.dependsOn(form.of(use_, i), from, to);
        if (channel.isUsed ? weights_[i] < 1 || use_[i] == 0 : wanted_[i] != use_[i])
            form.refuse(from, to, "has yet to follow `use`: run the loop on");
    }

    Extent boundsOf(std::size_t i, const KnownBounds& known) const override {
        return (known.of(in_, i) + known.of(reference_, i).times(-1)).with(Extent::just(0));
    }

    bool isSureToUse(const Input& in, const Values&, const std::vector<double>&) const override { return &in == &use_; }

    Input in_, reference_, use_;
    Output out_, used_, bad_;
    Parameter fade_;
    Spread references_, uses_;
    /// `wanted_` is `use` as each channel last saw it.
    CycleVector<double> weights_, wanted_;
    std::vector<std::uint8_t> isDue_;
    std::size_t maxBad_ = 0;
    double frozenAfter_ = NAN;
    State state_;
    /// Its controller then stops by itself.
    bool isAnyAlone_ = false;
    /// Of the finite values of `out`.
    std::vector<double> last_, means_;
    std::vector<double> previous_, sameFor_;
    std::vector<Channel> channels_;
    const InputSpec* source_ = nullptr;
};

RTLOOP_NODE_TYPE(MaskBlock, "mask",
                 "Gives sensors' deviations from a reference, and takes single sensors out and in with no kick. One "
                 "that is invalid, stale or frozen trips the loop, or is masked.");

} // namespace rtloop
