#include "Filter.h"

namespace rtloop {

class DecimateBlock final : public Filter {
    enum class Method { Mean, Sample };

    void declare(Declaration& node) override {
        declareSignals(node, AtRest::Unity, "Decimated signal, held between updates").marksItself();
        node.parameter(factor_, "factor", Spec::integer().range(1, 1e9).required(), "Ticks between updates");
        node.parameter(method_, "method", Spec::choice({"mean", "sample"}),
                       "Output the mean since the last update, or the newest sample");
        node.output(updated_, "updated", "1 in the cycle of an update").flows(Flow::None);
    }

    void prepare(Setup& setup) override {
        Filter::prepare(setup);
        keepArrays(setup, in_.size(), held_, sums_, counts_, heldMarks_, gatheredMarks_);
        setup.keep(hasMarks_);
    }

    Response response() const noexcept override { return {}; }

    void fill(std::size_t channel, double value) noexcept override {
        held_[channel] = value;
        sums_[channel] = counts_[channel] = 0;
        heldMarks_[channel] = in_.marks(channel) & ~Mark::events;
        gatheredMarks_[channel] = 0;
    }

    bool filter(const Cycle& cycle) noexcept override {
        const std::size_t width = out_.size();
        // Updates stay on the epoch's grid, even if the tick of one was missed. Each is one tick ahead of a loop at
        // their rate.
        const bool updates = (cycle.ticksBefore + cycle.tick) % static_cast<std::uint64_t>(factor_) <= cycle.missed;
        const bool averages = method_.choice<Method>() == Method::Mean;
        updated_.set(updates);
        const double* const in = in_.data();
        double* __restrict const sums = sums_.data();
        double* __restrict const counts = counts_.data();
        double* __restrict const held = held_.data();
        double* __restrict const out = out_.data();
        for (std::size_t i = 0; i < width; ++i) {
            sums[i] += in[i];
            counts[i] += 1;
        }
        for (std::size_t i = 0; updates && i < width; ++i) {
            held[i] = averages ? sums[i] / counts[i] : in[i];
            sums[i] = counts[i] = 0;
        }
        for (std::size_t i = 0; i < width; ++i)
            out[i] = std::fabs(in[i]) < INFINITY ? held[i] : NAN;
        if (RTLOOP_RARELY(hasMarks_ || in_.mayBeMarked()))
            holdMarks(updates, averages);
        return allFinite(out_.data(), out_.size());
    }

    /// The status goes with the samples that it belongs to.
    void holdMarks(bool updates, bool averages) noexcept {
        hasMarks_ = false;
        for (std::size_t i = 0; i < out_.size(); ++i) {
            Marks& gathered = gatheredMarks_[i];
            gathered = (averages ? gathered : gathered & Mark::events) | in_.marks(i);
            heldMarks_[i] = updates ? std::exchange(gathered, 0) : heldMarks_[i] & ~Mark::events;
            out_.mark(i, heldMarks_[i]);
            hasMarks_ |= (gathered | heldMarks_[i]) != 0;
        }
    }

    void linearize(const Output& out, std::size_t channel, LinearForm& form) const override {
        const LinearForm::Id to = form.of(out, channel);
        if (&out == &out_ && factor_ == 1)
            form.add(to, 1, form.of(in_, channel));
        else if (&out == &out_)
            form.refuse(form.of(in_, channel), to, "is held between updates, so its response varies in time");
        if (factor_ != 1 && &out != &out_)
            form.moves(to, "pulses");
    }

    Parameter factor_, method_;
    Output updated_;
    std::vector<double> held_, sums_, counts_;
    std::vector<Marks> heldMarks_, gatheredMarks_;
    bool hasMarks_ = false;
};

RTLOOP_NODE_TYPE(DecimateBlock, "decimate", "Updates its output at a fraction of the loop's rate.");

} // namespace rtloop
