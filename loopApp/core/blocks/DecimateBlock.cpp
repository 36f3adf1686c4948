#include "Filter.h"

namespace rtloop {

class DecimateBlock final : public Filter {
    enum class Method { Mean, Sample };
    struct Channel {
        double held = 0;
        double sum = 0;
        double count = 0;
    };

    void declare(Declaration& node) override {
        declareSignals(node, AtRest::Unity, "Held between updates");
        node.parameter(factor_, "factor", Spec::integer().range(1, 1e9).required(), "Ticks between updates");
        node.parameter(method_, "method", Spec::choice({"mean", "sample"}),
                       "What an update gives; the mean since the last one, or the newest sample");
        node.output(updated_, "updated", "1 in the cycle of an update");
    }

    void prepare(Setup& setup) override {
        Filter::prepare(setup);
        channels_.resize(in_.size());
        setup.keep(channels_);
    }

    void settle(std::size_t channel, double value) noexcept override { channels_[channel] = {value, 0, 0}; }

    void filter(const Cycle& cycle) noexcept override {
        // Updates stay on the grid of ticks, even if the tick of one was missed.
        const bool updates = cycle.tick % static_cast<std::uint64_t>(factor_) <= cycle.missed;
        updated_.set(updates);
        for (std::size_t i = 0; i < channels_.size(); ++i) {
            Channel& channel = channels_[i];
            channel.sum += in_[i];
            ++channel.count;
            if (updates)
                settle(i, method_.choice<Method>() == Method::Mean ? channel.sum / channel.count : in_[i]);
            out_[i] = channel.held;
        }
    }

    Parameter factor_, method_;
    Output updated_;
    std::vector<Channel> channels_;
};

RTLOOP_NODE_TYPE(DecimateBlock, "decimate", "Updates its output at a fraction of the loop's rate.");

} // namespace rtloop
