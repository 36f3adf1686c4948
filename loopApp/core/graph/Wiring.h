#pragma once

#include <map>

#include "Footprint.h"
#include "NodeEntry.h"

namespace rtloop {

/// Resolves every input to its signal, prepares the nodes in order, and owns the array of signals.
class Wiring {
public:
    struct Source {
        std::size_t offset;
        std::size_t width;
        std::vector<std::string> units;
    };

    /// Throws Error, naming the node and the option.
    Wiring(const std::string& loopName, NodeEntries& nodes);

    /// Tells blocks the limits of the outputs that they drive. A device knows them only once it is open.
    void shareDestinations();

    CycleVector<double>& signals() { return signals_; }
    /// Where a wired input's first element lies in the array.
    std::size_t offsetOf(const Input& input) const { return offsets_.at(&input); }
    /// Where a signal such as "daq.ai[0:3]" lies. Throws Error if there is none.
    Source find(const std::string& signal) const;

private:
    std::size_t indexOf(const std::string& nodeName) const;
    bool isPlaced(const std::string& signal) const;
    std::size_t allocate(std::size_t width);
    void resolve(NodeEntry& entry, InputSpec& input);
    void resolveInputs(NodeEntry& entry);
    void prepare(NodeEntry& entry);
    void sizeOutputs(NodeEntry& entry);
    void placeOutputs(std::size_t index);
    void bind(NodeEntry& entry);

    const std::string& loopName_;
    NodeEntries& nodes_;
    std::map<std::string, std::size_t> indices_;
    std::vector<bool> placed_;
    std::map<const Input*, std::size_t> offsets_;
    std::map<const Input*, std::vector<std::string>> units_;
    Footprint footprint_;
    CycleVector<double> signals_;
};

} // namespace rtloop
