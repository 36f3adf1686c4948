#include "ChannelChoice.h"
#include "Holder.h"
#include "Purposes.h"

namespace rtloop {

class SwitchOffBlock final : public Holder, public ChannelChoice, public SwitchingOff {
    void declare(Declaration& node) override {
        node.input(in_, "in", "Commands for the actuators");
        declareChoice(node, trigger_, in_, "use", "0 switches an actuator off: it stays where it is");
        mode_ = Mode::High;
        stopsWithDevice_ = true;
        node.output(out_, "out", "in, or the last value of one that is off").follows(in_).marksItself();
    }

    void fitIn(const Surroundings& graph, Setup& setup) override {
        Holder::fitIn(graph, setup);
        for (std::size_t i = 0; out_.readers() != 0 && i < out_.size(); ++i)
            if (!graph.isGuided(out_, i))
                throw Error("element " + std::to_string(i) + " does not lie between a controller or a slew limit and " +
                            "an output, so it would step when it is switched on. For sensors, use a mask block");
    }
};

RTLOOP_NODE_TYPE(SwitchOffBlock, "switchoff",
                 "Switches single actuators off and on, with no kick. The controller of one that is off tracks it.");

} // namespace rtloop
