#include "ElementParameters.h"
#include "Extent.h"
#include "Foreseeable.h"
#include "GainSchedule.h"

namespace rtloop {

class GainBlock final : public Block,
                        public FixedSlopes,
                        public Scheduled,
                        public ElementParameters,
                        public Linearizable,
                        public Bounded,
                        public Foreseeable {
    void declare(Declaration& node) override {
        node.input(in_, "in", "Signal to scale");
        gains_.declare(node, gain_, "gain", Spec::number(1), "Factor; 0 masks the input", in_, Role::Path, true);
        offsets_.declare(node, offset_, "offset", Spec::number(0), "Added after the factor", in_, Role::Path);
        hasRamp_ = RampTime::isGiven(node);
        node.output(out_, "out", "gain * in + offset").widthOf(in_).flows(Flow::Elementwise).isTimeless = !hasRamp_;
        node.giveUnit("gain", out_, &in_);
        node.giveUnit("offset", out_);
        ramp_.declare(node, "Ramp time for a change of gain or offset. With it, the block has the signal `ramping`");
        isPlain_ = gains_.isNumber() && offsets_.isNumber();
    }

    void prepare(Setup& setup) override {
        gains_.prepare(setup);
        offsets_.prepare(setup);
    }

    void fitIn(const Surroundings& graph, Setup& setup) override {
        gains_.fitIn(graph);
        isGainGuided_ = graph.isGuided(gains_.signal);
        if (!(gains_.isWired() ? gains_.isSetByHand() && !graph.isConstant(in_) : hasRamp_))
            return;
        lastGains_.assign(gains_.size(), NAN);
        setup.keep(lastGains_);
    }

    bool isSchedule(const Input& in) const override { return &in == &gains_.signal; }
    bool hasMovingGains() const override { return gains_.moves(); }
    bool isPerElement(const Parameter& parameter) const override {
        return gains_.isPerElement(parameter) || offsets_.isPerElement(parameter);
    }

    [[gnu::hot]] void step(const Cycle& cycle) override {
        const double gain = gain_, offset = offset_;
        if (RTLOOP_USUALLY(out_.size() == 1 && gain != 0 && isPlain_))
            return out_.set(gain * in_.value() + offset);
        isPlain_ ? stepAll(Uniform{gain}, Uniform{offset}) : stepWithSchedules(cycle);
    }

    template <typename Gains, typename Offsets>
    [[gnu::noinline]] void stepAll(Gains gains, Offsets offsets) noexcept {
        onVectors(out_.size(), [gains, offsets, in = in_.data(), out = out_.data(), width = out_.size()] {
            RTLOOP_INDEPENDENT
            for (std::size_t i = 0; i < width; ++i) {
                const double gain = gains[i], offset = offsets[i], scaled = gain * in[i] + offset;
                out[i] = gain == 0 ? offset : scaled;
            }
        });
    }

    [[gnu::noinline]] void stepWithSchedules(const Cycle& cycle) noexcept {
        if (hasRamp_) {
            const bool isGainRamping = gains_.follow(ramp_.seconds, cycle);
            ramp_.ramping.set(offsets_.follow(ramp_.seconds, cycle) || isGainRamping);
        }
        const auto use = [](const GainSchedule& each, auto then) {
            each.size() > 1 ? then(each.data()) : then(Uniform{each.at(0)});
        };
        use(gains_, [&](auto gains) { use(offsets_, [&](auto offsets) { stepAll(gains, offsets); }); });
        if (!gains_.moves())
            return;
        const double* const gains = gains_.data();
        forChannelsWhere([gains](std::size_t i) { return gains[i] == 0; },
                         [this](std::size_t i) { out_.noteLimit(i); });
        if (lastGains_.empty())
            return;
        if (gains_.jumps(0))
            forChannelsWhere(
                [gains, last = lastGains_.data()](std::size_t i) { return std::fabs(last[i] - gains[i]) > 0; },
                [this](std::size_t i) { out_.mark(i, Mark::jump); });
        std::copy_n(gains, lastGains_.size(), lastGains_.begin());
    }

    /// `holds` is asked of each gain, of which one may serve all channels.
    template <typename Holds, typename Visit>
    void forChannelsWhere(Holds holds, Visit visit) noexcept {
        if (gains_.size() > 1)
            return forEachWhere(out_.size(), holds, visit);
        for (std::size_t i = 0; holds(0) && i < out_.size(); ++i)
            visit(i);
    }

    /// A signal or a ramp leaves 0 with no transfer, so the controllers before it only wait, and stay in control.
    void relate(const Output&, std::size_t i, Relation& relation) const noexcept override {
        const auto atRest = [&](const GainSchedule& each) {
            return each.isWired() ? relation.rest.of(each.signal, i) : each.at(i);
        };
        const double gain = atRest(gains_), in = relation.rest.of(in_, i);
        if (gain != 0 || gains_.moves())
            relation.add(in_, i, gain).isIgnored = gain == 0;
        if (gains_.isWired())
            relation.add(gains_.signal, i, in);
        if (isGainGuided_)
            relation.gives((gain == 0 ? 0 : gain * in) + atRest(offsets_));
        if (offsets_.isWired())
            relation.add(offsets_.signal, i, 1);
    }

    void linearize(const Output& out, std::size_t i, LinearForm& form) const override {
        const LinearForm::Id to = form.of(out, i), from = form.of(in_, i);
        form.add(to, gains_.aimAt(i), from);
        if (gains_.isWired()) {
            form.add(to, in_[i], form.of(gains_.signal, i));
            form.dependsOn(form.of(gains_.signal, i), from, to);
            form.dependsOn(from, form.of(gains_.signal, i), to);
        }
        if (offsets_.isWired())
            form.add(to, 1, form.of(offsets_.signal, i));
    }

    Foreseen foresee(std::size_t index, const Values& values, const ForeseenSignals& signals) const override {
        const auto of = [&](const GainSchedule& each) {
            return each.isWired() ? signals.of(each.signal, index) : Foreseen{each.aimAt(index, values)};
        };
        const bool lags = hasRamp_ && values[ramp_.seconds].number > 0;
        return lags ? Foreseen{} : signals.of(in_, index).times(of(gains_)) + of(offsets_);
    }

    Extent boundsOf(std::size_t i, const KnownBounds& known) const override {
        const auto of = [&](const GainSchedule& each) {
            return each.isWired() ? known.of(each.signal, i) : Extent::just(each.aimAt(i));
        };
        const Extent in = known.of(in_, i), gain = of(gains_);
        return in.times(gain.lowest).with(in.times(gain.highest)) + of(offsets_);
    }

    bool isPlain_ = true, isGainGuided_ = false, hasRamp_ = false;
    Input in_;
    Output out_;
    Parameter gain_, offset_;
    GainSchedule gains_, offsets_;
    RampTime ramp_;
    /// Only of a gain that moves, and that a write can make jump.
    std::vector<double> lastGains_;
};

RTLOOP_NODE_TYPE(GainBlock, "gain", "Scales and shifts a scalar or a vector.");

} // namespace rtloop
