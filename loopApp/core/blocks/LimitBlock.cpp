#include <algorithm>

#include "Stage.h"

namespace rtloop {

class LimitBlock final : public Stage {
    struct Channel {
        double last = NAN;
        /// While the slew rate holds the output back: its last step. Otherwise 0.
        double cutStep = 0;
    };

    void declare(Declaration& node) override {
        node.input(in_, "in", "Signal to limit");
        const InputSpec& min = node.input(min_, "min", "Lowest output").optional().matches(in_);
        requireOrdered(node, min, node.input(max_, "max", "Highest output").optional().matches(in_));
        node.parameter(slew_, "slew", Spec::number(0).atLeast(0),
                       "Fastest change, in units per second; 0 is any. It also holds when min or max moves");
        declareOut(node, "Limited signal").follows(in_);
        node.output(limited_, "limited", "Elements that differ from the input");
    }

    void prepare(Setup& setup) override {
        passBack(setup, in_);
        channels_.resize(in_.size());
        setup.keep(channels_);
        setup.keep(wasEnabled_);
    }

    void step(const Cycle& cycle) override {
        const bool takesOver = cycle.enabled && !wasEnabled_;
        wasEnabled_ = cycle.enabled;
        const double longest = slew_ * cycle.dt;
        int limited = 0;
        for (std::size_t i = 0; i < channels_.size(); ++i) {
            Channel& channel = channels_[i];
            if (const double present = takesOver ? reach(i).present : NAN; std::isfinite(present))
                channel.last = present;
            channel.cutStep = 0;
            if (!std::isfinite(in_[i]) || !(lowest(i) <= highest(i))) {
                out_[i] = NAN;
                continue;
            }
            const double target = std::clamp(in_[i], lowest(i), highest(i));
            if (longest > 0 && std::fabs(target - channel.last) > longest)
                channel.cutStep = std::copysign(longest, target - channel.last);
            out_[i] = channel.last = channel.cutStep == 0 ? target : channel.last + channel.cutStep;
            limited += out_[i] != in_[i];
        }
        limited_.set(limited);
    }

    /// The slew rate counts only while it acts, or it would slow a controller that is behind a filter's lag.
    Reach reachThrough(std::size_t, std::size_t element) const noexcept override {
        const Channel& channel = channels_[element];
        Reach behind = reach(element);
        behind.min = std::max(behind.min, lowest(element));
        behind.max = std::min(behind.max, highest(element));
        const double next = std::min(std::max(channel.last + channel.cutStep, behind.min), behind.max);
        if (channel.cutStep > 0)
            behind.max = next;
        else if (channel.cutStep < 0)
            behind.min = next;
        return behind;
    }

    double lowest(std::size_t element) const noexcept { return min_.wired() ? min_[element] : -INFINITY; }
    double highest(std::size_t element) const noexcept { return max_.wired() ? max_[element] : INFINITY; }

    Input in_, min_, max_;
    Parameter slew_;
    Output limited_;
    std::vector<Channel> channels_;
    bool wasEnabled_ = false;
};

RTLOOP_NODE_TYPE(LimitBlock, "limit", "Clamps a signal, and limits its slew rate.");

} // namespace rtloop
