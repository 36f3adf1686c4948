#include "Guards.h"

#include <algorithm>
#include <set>

namespace rtloop {
namespace {

using Role = InputSpec::Role;

struct Source {
    std::size_t node;
    const OutputSpec* output;
};

/// By the signal's first element.
std::map<std::size_t, Source> listSources(const NodeEntries& nodes) {
    std::map<std::size_t, Source> sources;
    for (std::size_t node = 0; node < nodes.size(); ++node)
        for (const OutputSpec& output : nodes[node]->declaration.outputs)
            if (output.output->size() != 0)
                sources[output.output->offset()] = {node, &output};
    return sources;
}

/// The elements that are written to a device, or are a controller's setpoint.
std::set<const double*> listCommands(const NodeEntries& nodes) {
    std::set<const double*> commands;
    for (const auto& entry : nodes) {
        for (const Actuators* group : entry->declaration.actuators)
            for (const Actuator& actuator : group->channels())
                commands.insert(actuator.source);
        for (const InputSpec& input : entry->declaration.inputs)
            for (std::size_t index = 0; input.role == Role::Setpoint && index < input.input->size(); ++index)
                commands.insert(input.input->data() + index);
    }
    return commands;
}

bool isCommand(const Input& in, const std::set<const double*>& commands) {
    for (std::size_t index = 0; index < in.size(); ++index)
        if (commands.count(in.data() + index) == 0)
            return false;
    return true;
}

bool isController(const NodeEntry& entry) {
    const auto& outputs = entry.declaration.outputs;
    return std::any_of(outputs.begin(), outputs.end(), [](const OutputSpec& output) { return output.isControl; });
}

} // namespace

bool isGuard(const NodeEntry& entry) {
    const auto& inputs = entry.declaration.inputs;
    return std::any_of(inputs.begin(), inputs.end(),
                       [](const InputSpec& input) { return input.role == Role::Watched; });
}

std::map<std::size_t, const NodeEntry*> findBlocksBeforeGuards(const Program& program) {
    const NodeEntries& nodes = program.nodes();
    const auto sources = listSources(nodes);
    const auto commands = listCommands(nodes);
    std::vector<std::pair<const InputSpec*, const NodeEntry*>> left;
    for (const auto& entry : nodes)
        for (const InputSpec& input : entry->declaration.inputs)
            if (input.role == Role::Watched)
                left.emplace_back(&input, entry.get());

    std::map<std::size_t, const NodeEntry*> found;
    std::set<std::size_t> seen;
    while (!left.empty()) {
        const auto [input, guard] = left.back();
        left.pop_back();
        if (input->source.empty() || isCommand(*input->input, commands))
            continue;
        const Source& source = std::prev(sources.upper_bound(input->input->offset()))->second;
        const NodeEntry& entry = *nodes[source.node];
        if (entry.io() || source.output->isControl || !seen.insert(source.node).second)
            continue;
        // A guard on a controller's error watches its measurement.
        const bool controls = isController(entry);
        if (!controls)
            found[source.node] = guard;
        for (const InputSpec& earlier : entry.declaration.inputs)
            if (!controls || earlier.role == Role::Measurement)
                left.emplace_back(&earlier, guard);
    }
    return found;
}

} // namespace rtloop
