#include "ReplayFit.h"

#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

namespace rtloop {
namespace {

using Texts = std::vector<std::string>;

void requireSame(const std::string& what, const std::string& recorded, const std::string& here) {
    if (recorded != here)
        throw Error("the capture has " + what + recorded + ", and this loop has " + here);
}

/// Names only what differs. Both are sorted.
void requireSame(const std::string& what, const Texts& recorded, const Texts& here) {
    const auto onlyIn = [](const Texts& one, const Texts& other) {
        Texts extra;
        std::set_difference(one.begin(), one.end(), other.begin(), other.end(), std::back_inserter(extra));
        return extra.empty() ? "nothing" : joined(extra, " ");
    };
    requireSame(what, onlyIn(recorded, here), onlyIn(here, recorded));
}

std::string signalsOf(const NodeShape& node) {
    Texts signals;
    for (const SignalShape& signal : node.signals)
        signals.push_back(signal.name + "[" + std::to_string(signal.width) + "]");
    return joined(signals, " ");
}

void requireFit(const NodeShape& recorded, const NodeShape& here, bool isRetuned, bool hasState) {
    if (recorded.kind != NodeShape::device || here.kind != NodeShape::device)
        requireSame("the type ", recorded.type, here.type);
    requireSame("wired ", recorded.wires, here.wires);
    requireSame("the signals ", signalsOf(recorded), signalsOf(here));
    if (!isRetuned)
        requireSame("set ", recorded.options, here.options);
    if (hasState && recorded.regions != here.regions)
        throw Error("its state has another size than in the capture: an option, or the version of rtloop, differs");
}

} // namespace

std::vector<std::optional<std::size_t>> fitRecording(const Recording& recording, Loop& loop, const LoopShape& shape,
                                                     const std::vector<bool>& retuned) {
    if (recording.rate != loop.options().rate)
        throw Error("the capture's loop has rate=" + formatNumber(recording.rate, "Hz") +
                    ", and this one has rate=" + formatNumber(loop.options().rate, "Hz"));
    const NodeEntries& nodes = loop.nodes();
    std::vector<std::optional<std::size_t>> matches;
    std::optional<std::size_t> previousBlock;
    for (const NodeShape& recorded : recording.nodes) {
        const auto found = std::find_if(nodes.begin(), nodes.end(),
                                        [&](const auto& entry) { return sameName(entry->name(), recorded.name); });
        matches.emplace_back();
        if (recorded.kind == NodeShape::onlooker ||
            (recorded.kind == NodeShape::device && recorded.wires.empty() && found == nodes.end()))
            continue;
        if (found == nodes.end())
            throw Error("the capture has a node " + recorded.name + " (" + recorded.type + "), and this loop has none");
        const std::size_t index = found - nodes.begin();
        withContext(recorded.name,
                    [&] { requireFit(recorded, shape.describe(**found), retuned[index], recording.version >= 2); });
        matches.back() = index;
        if (recorded.kind == NodeShape::device)
            continue;
        if (previousBlock && index < *previousBlock)
            throw Error("in the capture, " + recorded.name + " runs after " + nodes[*previousBlock]->name());
        previousBlock = index;
    }
    return matches;
}

} // namespace rtloop
