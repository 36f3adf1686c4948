#include <algorithm>
#include <optional>

#include "Stage.h"

namespace rtloop {

class InterlockBlock final : public Block {
    enum class Statistic { Each, Mean, Rms };
    enum class When { Always, Enabled };

    struct Violation {
        std::size_t element;
        double value;
        /// Such as "above high=".
        const char* relation;
        double limit;

        bool isBadData() const noexcept { return !std::isfinite(value) || std::isnan(limit); }
    };
    struct Latch {
        double cyclesOutside = 0;
        bool tripped = false;
    };

    void declare(Declaration& node) override {
        source_ = &node.input(in_, "in", "Scalar or waveform to watch");
        const InputSpec& low =
            node.input(low_, "low", "Lowest good value; a vector has one for each element").optional().matches(in_);
        requireOrdered(node, low, node.input(high_, "high", "Highest good value").optional().matches(in_));
        node.input(arm_, "arm", "It watches only while this is not 0").optional().width(1);
        statistic_ = node.option("measure", Spec::choice({"each", "mean", "rms"}),
                                 "What must be within the limits: each element of the window, or its mean or rms")
                         .choice<Statistic>();
        when_ = node.option("when", Spec::choice({"always", "enabled"}), "Whether it also trips a disabled loop")
                    .choice<When>();
        node.parameter(first_, "first", Spec::integer(0).atLeast(0), "First element of the window");
        node.parameter(count_, "count", Spec::integer(0).atLeast(0), "Elements in the window; 0 is all the rest");
        node.parameter(persistence_, "persistence", Spec::integer(1).atLeast(1),
                       "Cycles outside in a row that trip it; NaN trips it at once");
        node.output(outside_, "outside", "1 while a limit is exceeded").alarmsWhenSet(Severity::Minor);
        node.output(tripped_, "tripped", "1 from a trip until ClearFault").alarmsWhenSet(Severity::Major);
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
        watched_ = source_->source.empty() ? "in" : source_->source;
        if (statistic_ != Statistic::Each)
            watched_ = (statistic_ == Statistic::Mean ? "the mean of " : "the rms of ") + watched_;
        setup.keep(latch_);
    }

    void step(const Cycle& cycle) override {
        const std::optional<Violation> violation = findViolation();
        const double arm = arm_.wired() ? arm_.value() : 1;
        const bool watches = arm != 0 && (cycle.enabled || when_ == When::Always);
        latch_.cyclesOutside = violation && watches ? latch_.cyclesOutside + 1 : 0;
        if (watches && std::isnan(arm))
            latch("arm is not a number");
        else if (watches && violation && (violation->isBadData() || latch_.cyclesOutside >= persistence_))
            report(*violation);
        outside_.set(violation.has_value());
        tripped_.set(latch_.tripped);
    }

    std::optional<Violation> findViolation() const noexcept {
        const auto first = static_cast<std::size_t>(first_);
        const std::size_t end = count_ > 0 ? first + static_cast<std::size_t>(count_) : in_.size();
        if (statistic_ != Statistic::Each) {
            double sum = 0;
            for (std::size_t i = first; i < end; ++i)
                sum += statistic_ == Statistic::Rms ? in_[i] * in_[i] : in_[i];
            const double mean = sum / static_cast<double>(end - first);
            return judge(0, statistic_ == Statistic::Rms ? std::sqrt(mean) : mean);
        }
        std::optional<Violation> earliest;
        for (std::size_t i = first; i < end; ++i) {
            const std::optional<Violation> violation = judge(i, in_[i]);
            if (violation && violation->isBadData())
                return violation;
            if (!earliest)
                earliest = violation;
        }
        return earliest;
    }

    std::optional<Violation> judge(std::size_t element, double value) const noexcept {
        if (low_.wired() && !(value >= low_[element] && std::isfinite(value)))
            return Violation{element, value, "below low=", low_[element]};
        if (high_.wired() && !(value <= high_[element] && std::isfinite(value)))
            return Violation{element, value, "above high=", high_[element]};
        return std::nullopt;
    }

    void report(const Violation& violation) noexcept {
        const auto say = [&](const auto&... subject) {
            if (!std::isfinite(violation.value))
                latch(subject..., " is ", violation.value, ", which is not finite");
            else if (std::isnan(violation.limit))
                latch("a limit of ", subject..., " is not a number");
            else
                latch(subject..., " is ", violation.value, ", ", violation.relation, violation.limit);
        };
        if (statistic_ == Statistic::Each && in_.size() > 1)
            say("element ", violation.element, " of ", watched_);
        else
            say(watched_);
    }

    template <typename... Parts>
    void latch(const Parts&... cause) noexcept {
        latch_.tripped = true;
        trip(cause...);
    }

    Input in_, low_, high_, arm_;
    const InputSpec* source_ = nullptr;
    std::string watched_;
    Statistic statistic_ = Statistic::Each;
    When when_ = When::Always;
    Parameter first_, count_, persistence_;
    Output outside_, tripped_;
    Latch latch_;
};

RTLOOP_NODE_TYPE(InterlockBlock, "interlock",
                 "Latches a fault when a signal leaves its limits. The outputs go safe in that same cycle.");

} // namespace rtloop
