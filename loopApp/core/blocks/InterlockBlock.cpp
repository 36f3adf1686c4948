#include <algorithm>
#include <cfloat>
#include <optional>

#include "Aborts.h"
#include "Extent.h"
#include "Inputs.h"
#include "RestoreRules.h"

namespace rtloop {

class InterlockBlock final : public Block, public Tightenable, public Comparing, public AbortSource {
    enum class Statistic { Each, Mean, Rms };
    enum class When { Always, Enabled };

    struct Violation {
        std::size_t element;
        double value;
        bool isAbove;
        double limit;
        /// The value itself is within the limit.
        bool isAtRail = false;

        bool isBadData() const noexcept { return !std::isfinite(value) || std::isnan(limit); }
    };
    struct Latch {
        double cyclesOutside = 0;
        bool tripped = false;
    };

    void declare(Declaration& node) override {
        source_ = &node.input(in_, "in", "Scalar or waveform to watch").serves(Role::Watched);
        lowSpec_ = &node.input(low_, "low", "Lowest good value; a vector has one for each element")
                        .serves(Role::Watched)
                        .optional()
                        .matches(in_);
        highSpec_ = &node.input(high_, "high", "Highest good value").serves(Role::Watched).optional().matches(in_);
        requireOrdered(node, *lowSpec_, *highSpec_);
        node.shareUnit({in_, low_, high_});
        armSpec_ = &node.input(arm_, "arm", "The interlock is armed while this is not 0")
                        .serves(Role::Watched)
                        .optional()
                        .width(1);
        statistic_ = node.option("measure", Spec::choice({"each", "mean", "rms"}),
                                 "What must be within the limits: each element of the window, or its mean or rms")
                         .choice<Statistic>();
        when_ = node.option("when", Spec::choice({"always", "enabled"}), "Whether it also trips a disabled loop")
                    .choice<When>();
        aborts_ = node.option("action", Spec::choice({"fault", "abort"}),
                              "What a trip does: latch a fault, or [abort a sequence's pulse](sequence.md#interlocks)")
                      .flag();
        sequence_ =
            node.option("sequence", Spec::text().length(1, 60), "Name of the sequence to abort; by default all").text;
        node.parameter(first_, "first", Spec::integer(0).atLeast(0), "First element of the window");
        node.parameter(count_, "count", Spec::integer(0).atLeast(0), "Elements in the window; 0 is all the rest");
        node.parameter(persistence_, "persistence", Spec::integer(1).atLeast(1),
                       "Consecutive bad cycles needed to trip; NaN trips at once");
        node.output(outside_, "outside", "1 while a limit is exceeded").logic().alarmsWhenSet(Severity::Minor);
        node.output(tripped_, "tripped", "1 from a trip until ClearFault, or while it asks for an abort")
            .logic()
            .alarmsWhenSet(Severity::Major);
        node.check([this](const Values& values) {
            const Value& first = values[first_];
            const Value& count = values[count_];
            if (first.number + std::max(count.number, 1.0) > in_.size())
                throw Error("the window with first=" + std::to_string(first.integer()) +
                            " and count=" + std::to_string(count.integer()) + " goes beyond in, which has " +
                            std::to_string(in_.size()) + " elements");
        });
    }

    void prepare(Setup& setup) override {
        if (!low_.wired() && !high_.wired())
            throw Error("it has no limit: give low=, high= or both");
        if (statistic_ != Statistic::Each && std::max(low_.size(), high_.size()) > 1)
            throw Error("a mean or an rms is one number, so low and high must be scalars");
        if (!aborts_ && !sequence_.empty())
            throw Error("sequence=" + sequence_ + ": it needs action=abort");
        if (aborts_)
            setup.keep(stance_);
        watched_ = source_->source.empty() ? "in" : source_->source;
        if (statistic_ != Statistic::Each)
            watched_ = (statistic_ == Statistic::Mean ? "the mean of " : "the rms of ") + watched_;
        setup.keep(latch_);
        lows_.prepare(low_, in_.size(), -DBL_MAX);
        highs_.prepare(high_, in_.size(), DBL_MAX);
    }

    bool isNoLooser(const Parameter& parameter, const Values& script, const Values& restored) const override {
        const Value &before = script[parameter], &after = restored[parameter];
        if (&parameter == highSpec_->parameter || &parameter == &persistence_)
            return isNowhereAbove(after, before);
        if (&parameter == lowSpec_->parameter)
            return isNowhereAbove(before, after);
        if (&parameter == armSpec_->parameter)
            return (after.elements ? after.array()[0] : after.number) != 0;
        if (&parameter != &first_ && &parameter != &count_)
            return false;
        const auto end = [this](const Values& values) {
            return values[count_].number > 0 ? values[first_].number + values[count_].number : in_.size();
        };
        // More elements can hide one in a mean.
        return statistic_ == Statistic::Each && restored[first_].number <= script[first_].number &&
               end(restored) >= end(script);
    }

    static bool isNowhereAbove(const Value& value, const Value& limit) {
        return value.elements ? std::equal(value.array().begin(), value.array().end(), limit.array().begin(),
                                           limit.array().end(), std::less_equal<>())
                              : value.number <= limit.number;
    }

    const InputSpec* armedBy() const override { return arm_.wired() ? armSpec_ : nullptr; }

    std::vector<Comparison> comparisons(const KnownBounds& known) const override {
        const auto compare = [&](const std::string& how, std::size_t i, Extent value) {
            const auto limit = [&](const char* option, const Input& edge) {
                return edge.wired() ? Comparison::Limit{option, known.of(edge, i)} : Comparison::Limit{};
            };
            return Comparison{*source_, how, i, value, limit("low", low_), limit("high", high_)};
        };
        const auto first = static_cast<std::size_t>(first_);
        const std::size_t end = count_ > 0 ? first + static_cast<std::size_t>(count_) : in_.size();
        std::vector<Comparison> all;
        Extent sum = Extent::just(0);
        for (std::size_t i = first; i < end; ++i) {
            const Extent value = known.of(in_, i), size = value.magnitude();
            if (statistic_ == Statistic::Each)
                all.push_back(compare("", i, value));
            sum = sum + (statistic_ == Statistic::Rms ? Extent{size.lowest * size.lowest, size.highest * size.highest}
                                                      : value);
        }
        const auto count = static_cast<double>(end - first);
        const Extent mean{sum.lowest / count, sum.highest / count};
        if (statistic_ != Statistic::Each)
            all.push_back(
                compare(watched_, 0,
                        statistic_ == Statistic::Rms ? Extent{std::sqrt(mean.lowest), std::sqrt(mean.highest)} : mean));
        return all;
    }

    void step(const Cycle& cycle) override {
        const std::optional<Violation> violation = findViolation();
        const double arm = arm_.wired() ? arm_.value() : 1;
        const bool watches = arm != 0 && (cycle.enabled || when_ == When::Always);
        latch_.cyclesOutside = violation && watches ? latch_.cyclesOutside + 1 : 0;
        if (watches && std::isnan(arm)) {
            latch_.tripped = true;
            trip("arm is not a number", arm_.originOfNan(0, true).view());
        } else if (watches && violation &&
                   (violation->isBadData() || (latch_.cyclesOutside >= persistence_ && !aborts_))) {
            // A landing may need the very data that are bad.
            report(*violation);
        }
        if (aborts_)
            takeStance(arm != 0 ? violation : std::nullopt);
        outside_.set(violation.has_value());
        tripped_.set(latch_.tripped || stance_.asksForAbort);
    }

    void takeStance(const std::optional<Violation>& violation) noexcept {
        const Violation found = violation.value_or(Violation{});
        stance_ = {violation.has_value(),
                   latch_.cyclesOutside >= persistence_,
                   found.isAbove,
                   found.isAtRail,
                   static_cast<std::uint32_t>(found.element),
                   found.value,
                   found.limit};
    }

    const std::string* sequenceAsked() const override { return aborts_ ? &sequence_ : nullptr; }
    const std::string& guardName() const override { return name(); }

    std::string describe(const Stance& then) const override {
        return std::string(textOf({then.element, then.value, then.isAbove, then.limit, then.isAtRail}).view());
    }

    FixedText subjectOf(const Violation& violation) const noexcept {
        FixedText text;
        if (statistic_ != Statistic::Each)
            text.assign(watched_);
        else if (in_.size() > 1)
            text.assign("element ", violation.element, " of ", watched_, in_.bracketedName(violation.element).view());
        else
            text.assign(watched_, in_.bracketedName(0).view());
        return text;
    }

    FixedText textOf(const Violation& violation) const noexcept {
        FixedText text;
        text.assign(subjectOf(violation).view(), " is ", violation.value,
                    violation.isAtRail ? ", at a rail, and may be " : ", ",
                    violation.isAbove ? "above high=" : "below low=", violation.limit);
        return text;
    }

    std::optional<Violation> findViolation() noexcept {
        const auto first = static_cast<std::size_t>(first_);
        const std::size_t end = count_ > 0 ? first + static_cast<std::size_t>(count_) : in_.size();
        if (statistic_ != Statistic::Each)
            return judgeWhole(first, end);
        if (RTLOOP_USUALLY(areWithin(first, end) && marksOf(first, end) == 0))
            return std::nullopt;
        std::optional<Violation> earliest;
        for (std::size_t i = first; i < end; ++i) {
            const std::optional<Violation> violation = judge(i, in_[i], in_.marks(i));
            if (violation && violation->isBadData())
                return violation;
            if (!earliest)
                earliest = violation;
        }
        return earliest;
    }

    bool areWithin(std::size_t first, std::size_t end) noexcept {
        const auto areBetween = [first, end, in = in_.data()](auto lows, auto highs) {
            return onVectors(end - first, [=] {
                std::int64_t within = 0;
                for (std::size_t i = first; i < end; ++i)
                    within += (in[i] >= lows[i]) & (in[i] <= highs[i]) & (std::fabs(in[i]) < INFINITY) ? 1 : 0;
                return within == std::int64_t(end - first);
            });
        };
        return useArrays(low_.size() <= 1 && high_.size() <= 1, areBetween, lows_.of(low_), highs_.of(high_));
    }

    Marks marksOf(std::size_t first, std::size_t end) const noexcept {
        return in_.mayBeMarked() ? allMarksOf(in_.marks() + first, end - first) & Mark::rail : 0;
    }

    std::optional<Violation> judgeWhole(std::size_t first, std::size_t end) const noexcept {
        const bool isRms = statistic_ == Statistic::Rms;
        double sum = 0;
        for (std::size_t i = first; i < end; ++i)
            sum += isRms ? in_[i] * in_[i] : in_[i];
        const double mean = sum / static_cast<double>(end - first);
        Marks marks = marksOf(first, end);
        // Far enough in either direction raises an rms, and only the way to 0 lowers it.
        for (std::size_t i = first; isRms && marks != 0 && i < end; ++i)
            marks = (i == first ? Mark::high : marks) |
                    (Mark::through(in_.marks(i), in_[i]) & (Mark::low | Mark::eitherWay));
        return judge(0, isRms ? std::sqrt(mean) : mean, marks);
    }

    std::optional<Violation> judge(std::size_t element, double value, Marks marks) const noexcept {
        if (low_.wired() && !(value >= low_[element] && std::isfinite(value)))
            return Violation{element, value, false, low_[element]};
        if (high_.wired() && !(value <= high_[element] && std::isfinite(value)))
            return Violation{element, value, true, high_[element]};
        if (high_.wired() && (marks & (Mark::high | Mark::eitherWay)))
            return Violation{element, value, true, high_[element], true};
        if (low_.wired() && (marks & (Mark::low | Mark::eitherWay)))
            return Violation{element, value, false, low_[element], true};
        return std::nullopt;
    }

    /// Of the first bad element in the window, or else of the limit.
    FixedText originOfNan(const Violation& violation) const noexcept {
        std::size_t element = statistic_ == Statistic::Each ? violation.element : static_cast<std::size_t>(first_);
        if (std::isfinite(violation.value))
            return (low_.wired() && std::isnan(low_[element]) ? low_ : high_).originOfNan(element, true);
        while (element + 1 < in_.size() && std::isfinite(in_[element]))
            ++element;
        return in_.originOfNan(element, statistic_ != Statistic::Each);
    }

    void report(const Violation& violation) noexcept {
        latch_.tripped = true;
        if (loopHasFaulted())
            return;
        if (!std::isfinite(violation.value))
            trip(subjectOf(violation).view(), " is ", violation.value, ", which is not finite",
                 originOfNan(violation).view());
        else if (std::isnan(violation.limit))
            trip("a limit of ", subjectOf(violation).view(), " is not a number", originOfNan(violation).view());
        else
            trip(textOf(violation).view());
    }

    Input in_, low_, high_, arm_;
    const InputSpec *source_ = nullptr, *lowSpec_ = nullptr, *highSpec_ = nullptr, *armSpec_ = nullptr;
    std::string watched_;
    bool aborts_ = false;
    std::string sequence_;
    Statistic statistic_ = Statistic::Each;
    When when_ = When::Always;
    Parameter first_, count_, persistence_;
    Output outside_, tripped_;
    Spread lows_, highs_;
    Latch latch_;
};

RTLOOP_NODE_TYPE(InterlockBlock, "interlock",
                 "Latches a fault when a signal leaves its limits, or is at a rail and may be beyond them. The "
                 "outputs go safe in that same cycle. It can ask a sequence for an abort instead.");

} // namespace rtloop
