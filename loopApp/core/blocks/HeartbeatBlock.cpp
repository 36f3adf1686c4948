#include <cmath>

#include <rtloop/engine/Block.h>
#include <rtloop/options/Numbers.h>

namespace rtloop {

/// It counts time only from its last edge. A level worked out from the clock could stand still in a loop that runs
/// every other tick, and so trip the watchdog of a loop that is alive.
class HeartbeatBlock final : public Block {
    void declare(Declaration& node) override {
        node.input(while_, "while", "It stops while any element is 0 or NaN")
            .optional()
            .serves(InputSpec::Role::Condition);
        const Value frequency = node.option("frequency", Spec::number().unit("Hz").positive(),
                                            "Frequency of the square wave. By default it has an edge in every cycle");
        low_ = node.option("low", Spec::number(0), "The lower level").number;
        high_ = node.option("high", Spec::number(1), "The higher level").number;
        node.output(out_, "out", "The square wave").heartbeat();
        halfPeriod_ = frequency.given ? 0.5 / frequency.number : 0;
        if (frequency.given && node.loop.rate > 0 && 2 * frequency.number > node.loop.rate)
            throw Error("frequency=" + formatNumber(frequency.number, "Hz") + " is too high. Accepted: up to " +
                        formatNumber(node.loop.rate / 2, "Hz") + ", half the loop's rate.");
    }

    void prepare(Setup& setup) override {
        if (!(low_ < high_))
            throw Error("low=" + formatNumber(low_) + " must be below high=" + formatNumber(high_));
        setup.keep(state_);
    }

    bool mayBeat() const noexcept {
        for (std::size_t index = 0; index < while_.size(); ++index)
            if (!(std::fabs(while_[index]) > 0))
                return false;
        return true;
    }

    void step(const Cycle& cycle) override {
        if (!cycle.enabled) {
            state_ = {};
        } else if (mayBeat()) {
            // The margin is for rounding. What is owed is carried over, but a stall is not made up for.
            if (state_.untilEdge < cycle.cappedDt / 4) {
                state_.isHigh = !state_.isHigh;
                state_.untilEdge = std::fmax(state_.untilEdge, -cycle.cappedDt) + halfPeriod_;
            }
            state_.untilEdge -= cycle.cappedDt;
        }
        out_.set(state_.isHigh ? high_ : low_);
    }

    struct State {
        double untilEdge = 0;
        bool isHigh = false;
    };

    Input while_;
    Output out_;
    State state_;
    double halfPeriod_ = 0;
    double low_ = 0, high_ = 1;
};

RTLOOP_NODE_TYPE(HeartbeatBlock, "heartbeat",
                 "A square wave for a hardware watchdog. Only the cycles of a running loop make its edges, so it stops "
                 "at a disable, a fault, a hang, a crash or a kernel panic. Going to the safe value can make one last "
                 "edge, which safe=hold avoids. A guardian leaves its output alone.");

} // namespace rtloop
