#include "Wiring.h"

#include <rtloop/options/Names.h>

#include "ArrayFile.h"
#include "ElementParameters.h"

namespace rtloop {
namespace {

void requireWidth(std::size_t width, std::size_t wanted) {
    if (width != wanted)
        throw Error("it has " + std::to_string(width) + " elements, and " + std::to_string(wanted) +
                    (wanted == 1 ? " is needed" : " are needed"));
}

} // namespace

std::string nodePart(const std::string& signal) {
    return signal.substr(0, signal.find('.'));
}

void requireSignalName(const std::string& signal) {
    if (signal.find('.') == std::string::npos)
        throw Error("this is neither a finite number nor a signal, which is written node.name, as in daq.ai0");
}

const OutputSpec& outputNamed(const NodeEntry& entry, const std::string& name) {
    // The longest name that fits, so that an output named x1 is not taken for an element of x.
    const OutputSpec* match = nullptr;
    std::vector<std::string> known;
    for (const OutputSpec& output : entry.declaration.outputs) {
        known.push_back(output.name);
        if (sliceOf(name, output.name, SIZE_MAX) && (!match || output.name.size() > match->name.size()))
            match = &output;
    }
    if (!match)
        throw Error(entry.name() + " has no signal \"" + name + "\". " +
                    suggestion(name.substr(0, name.find('[')), known));
    return *match;
}

Wiring::Wiring(const std::string& loopName, NodeEntries& nodes, Mistakes& mistakes)
    : loopName_(loopName), nodes_(nodes), placed_(nodes.size()), failed_(nodes.size()) {
    const auto forEach = [&](NodeKind kind, auto action) {
        for (std::size_t index = 0; index < nodes_.size(); ++index) {
            NodeEntry& entry = *nodes_[index];
            if (entry.type.kind != kind || failed_[index])
                continue;
            // What is wrong only because its source is would hide the real mistakes.
            failed_[index] =
                readsAFailedNode(entry, mistakes) || !mistakes.attempt(entry.name(), [&] { action(entry, index); });
            // Each further block would take its memory before it is refused.
            if (footprint_.isFull())
                mistakes.refuseIfAny();
        }
    };
    for (std::size_t index = 0; index < nodes_.size(); ++index)
        indices_[lowerCase(nodes_[index]->name())] = index;

    // In the order of a cycle: what is read, the blocks, then what is written.
    forEach(NodeKind::Io, [&](NodeEntry&, std::size_t index) { placeOutputs(index); });
    forEach(NodeKind::Block, [&](NodeEntry& entry, std::size_t index) {
        resolveInputs(entry);
        sizeOutputs(entry);
        prepare(entry);
        placeOutputs(index);
    });
    forEach(NodeKind::Block, [&](NodeEntry& entry, std::size_t) {
        for (InputSpec& input : entry.declaration.inputs)
            if (!input.source.empty() && offsets_.count(input.input) == 0)
                resolve(entry, input);
    });
    forEach(NodeKind::Io, [&](NodeEntry& entry, std::size_t) { resolveInputs(entry); });
}

bool Wiring::readsAFailedNode(const NodeEntry& entry, const Mistakes& mistakes) const {
    const auto& inputs = entry.declaration.inputs;
    return !mistakes.empty() && std::any_of(inputs.begin(), inputs.end(), [&](const InputSpec& input) {
        const auto found = indices_.find(lowerCase(nodePart(input.source)));
        return found == indices_.end() ? mistakes.concern(nodePart(input.source)) : bool(failed_[found->second]);
    });
}

std::size_t Wiring::indexOf(const std::string& nodeName) const {
    if (const auto found = indices_.find(lowerCase(nodeName)); found != indices_.end())
        return found->second;
    std::vector<std::string> known;
    known.reserve(nodes_.size());
    for (const auto& entry : nodes_)
        known.push_back(entry->name());
    throw Error("no node \"" + nodeName + "\". " + suggestion(nodeName, known));
}

bool Wiring::isPlaced(const std::string& signal) const {
    requireSignalName(signal);
    return placed_[indexOf(nodePart(signal))];
}

Wiring::Source Wiring::find(const std::string& signal) const {
    if (!isPlaced(signal))
        throw Error("blocks run in the order added, and " + nodePart(signal) +
                    " has not run yet. Add it earlier, or read it through a delay block");
    const NodeEntry& entry = *nodes_[indexOf(nodePart(signal))];
    const std::string name = signal.substr(signal.find('.') + 1);
    const OutputSpec* const match = &outputNamed(entry, name);
    const Slice slice = sliceOf(name, match->name, match->output->size()).value_or(Slice{});
    if (slice.count == 0)
        throw Error("it has no elements");
    const auto& groups = entry.declaration.actuators;
    const auto holdsIt = [&](const Actuators* group) { return &group->written_ == match->output; };
    return {match->output->offset_ + slice.first, slice.count, match->output,
            std::any_of(groups.begin(), groups.end(), holdsIt)};
}

std::size_t Wiring::allocate(std::size_t width) {
    footprint_.addSignal(width);
    const std::size_t offset = startOfArray(elements_, width);
    elements_ = offset + width;
    return offset;
}

void Wiring::resolve(NodeEntry& entry, InputSpec& spec) {
    Input& input = *spec.input;
    const std::string given =
        spec.parameter ? entry.declaration.parameters[spec.parameter->index()].spec.format(spec.parameter->value())
                       : spec.source;
    withContext(spec.option + "=" + given, [&] {
        const std::size_t promisedWidth = input.size_;
        if (spec.parameter) {
            const std::size_t elements = spec.parameter->array().size();
            input.size_ = elements ? elements : std::max<std::size_t>(spec.fixedWidth, 1);
            offsets_[&input] = allocate(input.size_);
        } else if (spec.laterWidth && !isPlaced(spec.source)) {
            input.size_ = spec.laterWidth;
        } else {
            const Source source = find(spec.source);
            footprint_.addWire(source.width);
            ++source.output->readers_;
            input.isWritten_ = source.isWritten;
            input.size_ = source.width;
            offsets_[&input] = source.offset;
        }
        if (const std::size_t wanted = promisedWidth ? promisedWidth : spec.fixedWidth)
            requireWidth(input.size_, wanted);
        if (spec.matched && input.size_ != 1)
            requireWidth(input.size_, spec.matched->size());
        input.indexMask_ = input.size_ == 1 ? 0 : SIZE_MAX;
    });
}

void Wiring::resolveInputs(NodeEntry& entry) {
    entry.declaration.refuseMissing();
    for (InputSpec& input : entry.declaration.inputs) {
        if (input.parameter || !input.source.empty())
            resolve(entry, input);
        if (&input == &entry.declaration.inputs.front())
            widenElementParameters(entry);
    }
}

void Wiring::sizeOutputs(NodeEntry& entry) {
    for (OutputSpec& output : entry.declaration.outputs)
        if (output.sizedBy)
            output.output->resize(output.sizedBy->size());
}

Setup Wiring::setupOf(NodeEntry& entry) {
    return {loopName_, entry.declaration,
            [this](const std::string& name) -> Node& { return *nodes_[indexOf(name)]->node; }};
}

void Wiring::prepare(NodeEntry& entry) {
    Setup setup = setupOf(entry);
    entry.node->prepare(setup);
    for (const ParameterSpec& parameter : entry.declaration.parameters)
        if (const Options::Given* const typed =
                parameter.rowLength ? entry.declaration.options.find(parameter.name) : nullptr)
            withContext(typed->name, [&] { requireRows(parameter, typed->text); });
    footprint_.addPrepared(entry.declaration);
}

void Wiring::reachOut(Mistakes& mistakes) {
    for (const auto& entry : nodes_) {
        mistakes.attempt(entry->name(), [&] {
            Setup setup = setupOf(*entry);
            entry->io() ? prepare(*entry) : entry->block()->attach(setup);
        });
    }
}

void Wiring::prepareOffline(Mistakes& mistakes) {
    for (std::size_t index = 0; index < nodes_.size(); ++index)
        if (NodeEntry& entry = *nodes_[index]; entry.io() && entry.declaration.preparesOffline && !failed_[index])
            mistakes.attempt(entry.name(), [&] { prepare(entry); });
}

void Wiring::placeOutputs(std::size_t index) {
    for (OutputSpec& output : nodes_[index]->declaration.outputs)
        output.output->offset_ = allocate(output.output->size());
    placed_[index] = true;
}

void Wiring::bind(SignalStore& store) {
    for (auto& entry : nodes_)
        bind(entry->declaration, store);
}

void Wiring::bind(Declaration& node, SignalStore& store) {
    for (OutputSpec& output : node.outputs) {
        output.output->data_ = store.values + output.output->offset_;
        output.output->store_ = &store;
    }
    for (InputSpec& input : node.inputs) {
        input.input->store_ = &store;
        if (!input.input->wired())
            continue;
        double* const data = store.values + offsets_.at(input.input);
        input.input->data_ = data;
        if (input.parameter) {
            node.parameters[input.parameter->index()].signal = data;
            node.parameters[input.parameter->index()].signalWidth = input.input->size();
        }
    }
    for (Actuators* group : node.actuators) {
        for (std::size_t channel = 0; channel < group->size(); ++channel) {
            group->channels_[channel].written = &group->written_[channel];
            group->written_[channel] = group->channels_[channel].safe;
        }
        for (const Actuators::Wire& wire : group->wires_)
            for (std::size_t element = 0; element < wire.count; ++element)
                group->channels_[wire.first + element].source = wire.input.data() + element;
    }
}

} // namespace rtloop
