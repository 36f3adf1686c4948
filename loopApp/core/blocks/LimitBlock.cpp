#include "Extent.h"
#include "Foreseeable.h"
#include "FusedPass.h"
#include "Inputs.h"

namespace rtloop {

class LimitBlock final : public Block,
                         public FixedSlopes,
                         public Fusible,
                         public Linearizable,
                         public Bounded,
                         public Foreseeable {
    /// Above any count of elements. One sum of the limited and the bad ones is quicker than two.
    static constexpr std::uint64_t oneBad = std::uint64_t{1} << 32;

    void declare(Declaration& node) override {
        node.input(in_, "in", "Signal to limit");
        minSpec_ = &node.input(min_, "min", "Lowest output").optional().matches(in_);
        maxSpec_ = &node.input(max_, "max", "Highest output").optional().matches(in_);
        requireOrdered(node, *minSpec_, *maxSpec_);
        node.parameter(slew_, "slew", Spec::number(0).atLeast(0),
                       "Fastest change, in units per second; 0 is any. It also holds when min or max moves");
        node.output(out_, "out", "Limited signal").follows(in_).eases();
        node.output(limited_, "limited", "Number of elements being limited").flows(Flow::None);
        node.shareUnit({in_, min_, max_});
        node.giveUnit("slew", out_, nullptr, -1);
        node.wantsAfterCycle = true;
    }

    void prepare(Setup& setup) override {
        last_.assign(in_.size(), NAN);
        setup.keep(last_);
        setup.keep(isOutLast_);
        mins_.prepare(min_, in_.size(), -INFINITY);
        maxes_.prepare(max_, in_.size(), INFINITY);
    }

    void fitIn(const Surroundings& graph, Setup&) override {
        hasControlledLimits_ = graph.isControlled(min_) || graph.isControlled(max_);
        isGuided_ = graph.isGuided(in_);
    }

    [[gnu::hot]] void step(const Cycle& cycle) override {
        const double longest = slew_ > 0 ? slew_ * cycle.cappedDt : INFINITY;
        const double* const last = std::exchange(isOutLast_, true) ? out_.data() : last_.data();
        const auto limit = [longest, last, in = in_.data(), out = out_.data(), width = out_.size()](auto mins,
                                                                                                    auto maxes) {
            return onVectors(width, [=] {
                std::uint64_t counts = 0;
                RTLOOP_INDEPENDENT
                for (std::size_t i = 0; i < width; ++i) {
                    const double wanted = in[i], before = last[i], lowest = mins[i], highest = maxes[i];
                    const double value = slewed(wanted, lowest, highest, before, longest);
                    const bool isGood = canLimit(wanted, lowest, highest);
                    out[i] = chosen(isGood, value, before);
                    counts += isGood ? std::uint64_t{value != wanted} : oneBad;
                }
                return counts;
            });
        };
        const std::uint64_t counts =
            useArrays(min_.size() <= 1 && max_.size() <= 1, limit, mins_.of(min_), maxes_.of(max_));
        limited_.set(static_cast<std::uint32_t>(counts));
        if (RTLOOP_RARELY(counts >= oneBad))
            invalidateBad();
    }

    Ends fusedEnds() const noexcept override { return {Place::Last, in_, out_}; }

    /// A signal could change between the plan and the pass.
    static bool isOneNumber(const InputSpec& edge) noexcept { return edge.source.empty() && edge.input->size() <= 1; }

    bool join(FusedPass& pass) noexcept override {
        if (!isOutLast_ || !isOneNumber(*minSpec_) || !isOneNumber(*maxSpec_))
            return false;
        const double lowest = *mins_.of(min_), highest = *maxes_.of(max_);
        pass.limit = {lowest, highest, slew_ > 0 ? slew_ : INFINITY, lowest <= highest ? out_.data() : nullptr,
                      limited_.data()};
        return pass.limit.out != nullptr;
    }

    void leave(const Cycle&, bool isFinite) noexcept override {
        if (!isFinite)
            invalidateBad();
    }

    static bool canLimit(double wanted, double lowest, double highest) noexcept {
        return (std::fabs(wanted) < INFINITY) & (lowest <= highest);
    }

    [[gnu::noinline]] void invalidateBad() noexcept {
        separateLast();
        const auto isBad = [in = in_.data(), mins = mins_.of(min_), maxes = maxes_.of(max_)](std::size_t i) {
            return !canLimit(in[i], mins[i], maxes[i]);
        };
        forEachWhere(out_.size(), isBad, [this](std::size_t i) { out_[i] = NAN; });
    }

    void separateLast() noexcept {
        if (std::exchange(isOutLast_, false))
            std::copy_n(out_.data(), out_.size(), last_.begin());
    }

    void afterCycle(const Cycle&) noexcept override {
        const auto note = [this](std::size_t i) { out_.noteLimit(i); };
        const auto differs = [in = in_.data(), out = out_.data()](std::size_t i) {
            return (out[i] < in[i]) | (out[i] > in[i]);
        };
        for (std::size_t i = 0; hasControlledLimits_ && i < out_.size(); ++i)
            note(i);
        if (RTLOOP_RARELY(limited_[0] != 0) && isGuided_)
            forEachWhere(out_.size(), differs, note);
    }

    /// The slew rate counts only while it acts, or it would slow a controller that is behind a filter's lag.
    void relate(const Output&, std::size_t i, Relation& relation) const noexcept override {
        const double wanted = relation.rest.of(in_, i);
        const double lowest = min_.wired() ? relation.rest.of(min_, i) : -INFINITY;
        const double highest = max_.wired() ? relation.rest.of(max_, i) : INFINITY;
        Relation::Term& term = relation.add(in_, i, 1).within(lowest, highest);
        const double target =
            std::min(std::max(in_[i], min_.wired() ? min_[i] : -INFINITY), max_.wired() ? max_[i] : INFINITY);
        term.slewingAt = out_[i] == target ? NAN : out_[i];
        relation.slews = slew_ > 0;
        relation.settlesIn(0);
        if (!hasControlledLimits_ && !std::isnan(out_[i]))
            return;
        // A limit that another controller sets has a say only while it acts.
        if (min_.wired())
            relation.add(min_, i, 1).within(wanted, INFINITY);
        if (max_.wired())
            relation.add(max_, i, 1).within(-INFINITY, wanted);
        relation.gives(std::min(std::max(wanted, lowest), highest));
    }

    Foreseen foresee(std::size_t index, const Values& values, const ForeseenSignals& signals) const override {
        const Foreseen& in = signals.of(in_, index);
        const Foreseen low = min_.wired() ? signals.of(min_, index) : Foreseen{-INFINITY};
        const Foreseen high = max_.wired() ? signals.of(max_, index) : Foreseen{INFINITY};
        if (values[slew_].number > 0 || !canLimit(in.value, low.value, high.value))
            return {};
        return in.with(low, 0).with(high, std::clamp(in.value, low.value, high.value));
    }

    /// A slew limit may be told to start from where an output is.
    Extent boundsOf(std::size_t i, const KnownBounds& known) const override {
        const Extent in = slew_ > 0 ? Extent{} : known.of(in_, i);
        const Extent low = min_.wired() ? known.of(min_, i) : Extent{-INFINITY, -INFINITY};
        const Extent high = max_.wired() ? known.of(max_, i) : Extent{INFINITY, INFINITY};
        return {std::min(std::max(in.lowest, low.lowest), high.lowest),
                std::min(std::max(in.highest, low.highest), high.highest)};
    }

    Clamp clampOf(std::size_t i) const noexcept override {
        const auto at = [i](const Input& edge) {
            return edge.wired() ? edge.data() + (edge.size() > 1 ? i : 0) : nullptr;
        };
        return {at(min_), at(max_)};
    }

    std::optional<Regime> regime(const Output&, std::size_t i, Tone) const noexcept override {
        return Regime{limited_[0] != 0 && out_[i] != in_[i]};
    }

    void linearize(const Output& out, std::size_t i, LinearForm& form) const override {
        if (&out != &out_)
            return;
        const LinearForm::Id to = form.of(out, i);
        const bool isLow = min_.wired() && in_[i] <= min_[i], isHigh = max_.wired() && in_[i] >= max_[i];
        if (!isLow && !isHigh && out_[i] == in_[i])
            return form.add(to, 1, form.of(in_, i));
        form.refuseAsLimited(form.of(in_, i), to, isLow || isHigh ? "is at a limit" : "is held back by its limits");
        if (isLow || isHigh)
            form.refuseAsLimited(form.of(isLow ? min_ : max_, i), to);
    }

    void settle(const Output&, std::size_t i, const Rest& rest) noexcept override {
        separateLast();
        last_[i] = rest.of(out_, i);
    }

    Input in_, min_, max_;
    const InputSpec *minSpec_ = nullptr, *maxSpec_ = nullptr;
    Output out_, limited_;
    Parameter slew_;
    Spread mins_, maxes_;
    /// The last good outputs, from which the slew rate counts. `out` usually stands in, which saves an array in the
    /// cache.
    CycleVector<double> last_;
    bool isOutLast_ = false;
    bool hasControlledLimits_ = false;
    bool isGuided_ = false;
};

RTLOOP_NODE_TYPE(LimitBlock, "limit", "Clamps a signal, and limits its slew rate.");

} // namespace rtloop
