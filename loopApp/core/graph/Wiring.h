#pragma once

#include <map>

#include "Footprint.h"
#include "Mistakes.h"
#include "NodeEntry.h"

namespace rtloop {

/// "daq" of "daq.ai0".
std::string nodePart(const std::string& signal);
/// Throws Error unless it has a node's part.
void requireSignalName(const std::string& signal);
/// The output that "ai0" or "ai[0:3]" is a part of. Throws Error if there is none.
const OutputSpec& outputNamed(const NodeEntry& entry, const std::string& name);

/// Resolves every input to its signal, prepares the blocks in order, and gives each signal its place.
class Wiring {
public:
    struct Source {
        std::size_t offset;
        std::size_t width;
        Output* output;
        bool isWritten;
    };

    /// It goes on after a mistake, with the nodes that do not depend on that one.
    Wiring(const std::string& loopName, NodeEntries& nodes, Mistakes& mistakes);

    bool hasFailed(std::size_t node) const { return failed_[node]; }
    std::size_t elements() const { return elements_; }
    /// Points the inputs and outputs into a store with room for them.
    void bind(SignalStore& store);

    /// Where a signal such as "daq.ai[0:3]" lies. Throws Error if there is none.
    Source find(const std::string& signal) const;

    /// Prepares the devices, which may claim their hardware, and attaches the blocks. Only a live loop does.
    void reachOut(Mistakes& mistakes);
    /// In its place: prepares only the devices that then touch nothing.
    void prepareOffline(Mistakes& mistakes);
    Setup setupOf(NodeEntry& entry);
    Footprint& footprint() { return footprint_; }

private:
    std::size_t indexOf(const std::string& nodeName) const;
    bool isPlaced(const std::string& signal) const;
    bool readsAFailedNode(const NodeEntry& entry, const Mistakes& mistakes) const;
    std::size_t allocate(std::size_t width);
    void resolve(NodeEntry& entry, InputSpec& input);
    void resolveInputs(NodeEntry& entry);
    void prepare(NodeEntry& entry);
    void sizeOutputs(NodeEntry& entry);
    void placeOutputs(std::size_t index);
    void bind(Declaration& node, SignalStore& store);

    const std::string& loopName_;
    NodeEntries& nodes_;
    std::map<std::string, std::size_t> indices_;
    std::vector<bool> placed_, failed_;
    std::map<const Input*, std::size_t> offsets_;
    Footprint footprint_;
    std::size_t elements_ = 0;
};

} // namespace rtloop
