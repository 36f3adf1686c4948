#include "Inputs.h"
#include "Level.h"
#include "Purposes.h"

namespace rtloop {

class StatsBlock final : public Block, public Linearizable, public ForDisplay {
    /// Each sum runs in this many parts on every processor, so that all give the same bits.
    static constexpr std::size_t lanes = 8;

    struct Totals {
        double count = 0, sum = 0, squares = 0, lowest = INFINITY, highest = -INFINITY;
    };

    void declare(Declaration& node) override {
        node.input(in_, "in", "Vector");
        node.input(use_, "use", "0 leaves an element out, as the `used` of a mask does")
            .optional()
            .matches(in_)
            .serves(Role::Condition);
        const auto add = [&](Output& out, const char* name, const char* help) {
            node.output(out, name, help).flows(Flow::Mixed).marksItself().timeless();
        };
        add(rms_, "rms", "Root of the mean square, about 0");
        add(mean_, "mean", "Mean of the elements");
        add(min_, "min", "Lowest element");
        add(max_, "max", "Highest element");
        node.shareUnit({in_, rms_, mean_, min_, max_});
    }

    void prepare(Setup&) override {
        uses_.prepare(use_, in_.size(), 1);
        meanSlopes_.resize(in_.size());
    }

    void fitIn(const Surroundings& graph, Setup& setup) override {
        if (!use_.wired() || graph.isConstant(in_))
            return;
        lastUses_.assign(use_.size(), NAN);
        setup.keep(lastUses_);
    }

    void step(const Cycle&) override {
        const Totals all = addUp();
        const bool isValid = all.count > 0 && std::isfinite(all.sum) && allFinite(use_.data(), use_.size());
        rms_.set(isValid ? std::sqrt(all.squares / all.count) : NAN);
        mean_.set(isValid ? all.sum / all.count : NAN);
        min_.set(isValid ? all.lowest : NAN);
        max_.set(isValid ? all.highest : NAN);
        const Marks jump = takeUses() ? Mark::jump : 0;
        if (RTLOOP_RARELY((in_.allMarks() | use_.allMarks() | jump) != 0))
            passMarks(jump);
    }

    /// Returns whether an element has come or gone.
    bool takeUses() noexcept {
        bool hasChanged = false;
        forEachWhere(
            lastUses_.size(),
            [uses = use_.data(), last = lastUses_.data()](std::size_t i) { return uses[i] != last[i]; },
            [&](std::size_t i) {
                const double last = std::exchange(lastUses_[i], use_[i]);
                hasChanged |= !std::isnan(last) && (last == 0) != (use_[i] == 0);
            });
        return hasChanged;
    }

    Totals addUp() noexcept {
        return onVectors(in_.size(), [in = in_.data(), uses = uses_.of(use_), width = in_.size()] {
            double counts[lanes] = {}, sums[lanes] = {}, squares[lanes] = {}, lows[lanes], highs[lanes];
            std::fill_n(lows, lanes, INFINITY);
            std::fill_n(highs, lanes, -INFINITY);
            const auto add = [&](std::size_t first, std::size_t length) {
#pragma GCC unroll 1
                for (std::size_t lane = 0; lane < length; ++lane) {
                    const bool isUsed = uses[first + lane] != 0;
                    const double given = in[first + lane], value = chosen(isUsed, given, 0);
                    counts[lane] += chosen(isUsed, 1, 0);
                    sums[lane] += value;
                    squares[lane] += value * value;
                    lows[lane] = chosen(isUsed & (given < lows[lane]), given, lows[lane]);
                    highs[lane] = chosen(isUsed & (given > highs[lane]), given, highs[lane]);
                }
            };
            const std::size_t whole = width - width % lanes;
            for (std::size_t first = 0; first < whole; first += lanes)
                add(first, lanes);
            add(whole, width - whole);
            Totals all;
            for (std::size_t lane = 0; lane < lanes; ++lane)
                all = {all.count + counts[lane], all.sum + sums[lane], all.squares + squares[lane],
                       std::min(all.lowest, lows[lane]), std::max(all.highest, highs[lane])};
            return all;
        });
    }

    void passMarks(Marks jump) noexcept {
        Marks ofAll = jump, ofRms = jump;
        for (std::size_t i = 0; i < in_.size(); ++i) {
            const Marks doubts = use_.wired() ? Level(use_, i).doubts : 0;
            const Marks marks = (isUsed(i) ? in_.marks(i) & ~Mark::limited : 0) | doubts;
            ofAll |= marks;
            // Far enough in either direction raises an rms, and only the way to 0 lowers it.
            ofRms |= Mark::through(marks, in_[i]) | (marks & Mark::rail ? Mark::high : 0);
        }
        rms_.mark(0, ofRms);
        for (Output* out : {&mean_, &min_, &max_})
            out->mark(0, ofAll);
    }

    bool isUsed(std::size_t i) const noexcept { return !use_.wired() || use_[i] != 0; }

    const double* meanSlopes() const noexcept {
        double count = 0;
        for (std::size_t i = 0; i < in_.size(); ++i)
            count += isUsed(i) ? 1 : 0;
        for (std::size_t i = 0; i < in_.size(); ++i)
            meanSlopes_[i] = isUsed(i) ? 1 / count : 0;
        return meanSlopes_.data();
    }

    /// Of all but the mean it says nothing, except which elements a NaN can have come from.
    void relate(const Output& out, std::size_t, Relation& relation) const noexcept override {
        relation.isKnown = &out == &mean_ || std::isnan(out[0]);
        relation.addAll(in_, meanSlopes());
    }

    void linearize(const Output& out, std::size_t, LinearForm& form) const override {
        const double* const slopes = meanSlopes();
        for (std::size_t i = 0; i < in_.size(); ++i) {
            if (isUsed(i) && &out == &mean_)
                form.add(form.of(out, 0), slopes[i], form.of(in_, i));
            else if (isUsed(i))
                form.refuse(form.of(in_, i), form.of(out, 0), "is not linear");
        }
    }

    Input in_, use_;
    Output rms_, mean_, min_, max_;
    Spread uses_;
    std::vector<double> lastUses_;
    /// Scratch space.
    mutable std::vector<double> meanSlopes_;
};

RTLOOP_NODE_TYPE(
    StatsBlock, "stats",
    "The rms, mean and extremes of a vector, in each cycle. They are NaN if an element that is used is not "
    "finite, or if none is used.");

} // namespace rtloop
