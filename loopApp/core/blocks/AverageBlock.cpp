#include <numeric>

#include "Filter.h"
#include "History.h"

namespace rtloop {

class AverageBlock final : public Filter {
    /// A running sum would keep every rounding error for ever. So a second one is built up from nothing, and
    /// takes its place each time that it spans the window.
    struct Sums {
        double window = 0;
        double fresh = 0;
        std::size_t freshCount = 0;
        std::size_t length = 0;
    };

    void declare(Declaration& node) override {
        declareSignals(node, AtRest::Unity, "Mean of the latest samples");
        node.parameter(length_, "length", Spec::integer().range(1, History::longest).required(), "Samples to average");
        history_.declare(node, "maxLength", length_.value().integer());
        node.check([this](const Values& values) { history_.requireRoomFor(values[length_].integer()); });
    }

    void prepare(Setup& setup) override {
        Filter::prepare(setup);
        history_.prepare(setup, in_.size());
        sums_.resize(in_.size());
        setup.keep(sums_);
    }

    void settle(std::size_t channel, double value) noexcept override {
        history_.fill(channel, value);
        sums_[channel] = {};
    }

    void filter(const Cycle&) noexcept override {
        const auto length = static_cast<std::size_t>(length_);
        for (std::size_t i = 0; i < sums_.size(); ++i) {
            Sums& sums = sums_[i];
            const double* const past = history_.of(i);
            if (sums.length != length)
                sums = {std::accumulate(past, past + length, 0.0), 0, 0, length};
            sums.window += in_[i] - past[length - 1];
            sums.fresh += in_[i];
            if (++sums.freshCount == length)
                sums = {sums.fresh, 0, 0, length};
            out_[i] = sums.window / length_;
        }
        history_.push(in_);
    }

    Parameter length_;
    History history_;
    std::vector<Sums> sums_;
};

RTLOOP_NODE_TYPE(AverageBlock, "average", "A moving average.");

} // namespace rtloop
