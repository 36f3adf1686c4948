#include "Purposes.h"

#include "Topology.h"

namespace rtloop {

void refuseTonesBehindSwitchOff(const NodeEntries& nodes, std::size_t signalCount, Mistakes& mistakes) {
    std::vector<const NodeEntry*> switchedBy(signalCount);
    for (const auto& entry : nodes) {
        const Declaration& node = entry->declaration;
        const NodeEntry* const own = dynamic_cast<const SwitchingOff*>(entry->node.get()) ? entry.get() : nullptr;
        const NodeEntry* before = nullptr;
        const auto passOn = [&](std::size_t in, std::size_t inCount, std::size_t out, std::size_t outCount) {
            const auto first = switchedBy.begin() + in,
                       found = std::find_if(first, first + inCount, [](auto* by) { return by; });
            before = found == first + inCount ? before : *found;
            if (own || found != first + inCount)
                std::fill_n(switchedBy.begin() + out, outCount, own ? own : *found);
        };
        for (const OutputSpec& output : node.outputs)
            if (entry->block() && !output.isControl)
                Topology::forEachLink(node, output, Topology::isPath, passOn);
        if (before && dynamic_cast<const Exciting*>(entry->node.get()))
            mistakes.attempt(entry->name(), [&] {
                throw Error("in=" + node.inputs.front().source + ": its tones would move an actuator that " +
                            before->name() + " has switched off. Wire it before " + before->name());
            });
    }
}

} // namespace rtloop
