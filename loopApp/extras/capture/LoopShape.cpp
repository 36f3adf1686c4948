#include "LoopShape.h"

#include <rtloop/options/Names.h>

namespace rtloop {
namespace {

bool namesAFile(std::string_view option) {
    return option.size() >= 4 && sameName(option.substr(option.size() - 4), "file");
}

/// The options that set neither a parameter nor a wire. A file only brings a parameter's first value.
std::vector<std::string> fixedOptionsOf(const NodeEntry& entry) {
    const Declaration& node = entry.declaration;
    std::vector<std::string> options;
    Options all = node.options;
    for (const Options::Given& given : all.given()) {
        const auto isParameter = [&](const ParameterSpec& spec) { return sameName(spec.name, given.name); };
        const auto isInput = [&](const InputSpec& spec) { return sameName(spec.option, given.name); };
        if (std::any_of(node.parameters.begin(), node.parameters.end(), isParameter) ||
            std::any_of(node.inputs.begin(), node.inputs.end(), isInput) || isOptionOfEveryNode(given.name) ||
            entry.pvSettings.holds(given.name) || given.isOfAFile || namesAFile(given.name))
            continue;
        std::string text = lowerCase(given.name + "=" + given.text);
        text.erase(std::remove(text.begin(), text.end(), ' '), text.end());
        options.push_back(text);
    }
    std::sort(options.begin(), options.end());
    return options;
}

SignalShape shapeOf(const OutputSpec& output, const Declaration& node) {
    SignalShape signal{output.name, SignalShape::scalar, output.output->size(), output.units, {}, {}, {}};
    if (output.isVector)
        signal.kind = output.measured ? SignalShape::sensors : SignalShape::vector;
    for (const Sensors* group : node.sensors)
        if (&group->signal() == output.output && !output.isVector)
            signal.kind = SignalShape::oneSensor;
    for (Actuators* group : node.actuators) {
        if (group->name() != output.name)
            continue;
        signal.kind = output.isVector ? SignalShape::actuators : SignalShape::oneActuator;
        for (const Actuator& actuator : group->channels()) {
            signal.min.push_back(actuator.min);
            signal.max.push_back(actuator.max);
            signal.shaping.push_back({actuator.ramp, actuator.slew, actuator.fade, actuator.isDigital ? 1U : 0U});
        }
    }
    return signal;
}

} // namespace

std::string LoopShape::Element::name() const {
    const std::string whole = node->name() + "." + signal->name;
    return signal->isVector || signal->output->size() > 1 ? whole + std::to_string(index) : whole;
}

LoopShape::LoopShape(Loop& loop) {
    for (const auto& entry : loop.nodes()) {
        for (const OutputSpec& signal : entry->declaration.outputs) {
            for (std::size_t index = 0; index < signal.output->size(); ++index) {
                places_[signal.output->data() + index] = elements_.size();
                elements_.push_back({signal.output->data() + index, entry.get(), &signal, index});
            }
        }
    }
}

std::optional<Word> LoopShape::placeOf(const double* data) const {
    const auto found = places_.find(data);
    return found == places_.end() ? std::nullopt : std::optional(found->second);
}

Words LoopShape::deviceInputsOf(const NodeEntry& entry) const {
    Words places;
    for (const InputSpec& spec : entry.declaration.inputs)
        for (std::size_t index = 0; index < spec.input->size(); ++index)
            if (const auto place = placeOf(spec.input->data() + index); place && elements_[*place].node->io())
                places.push_back(*place);
    return places;
}

std::string LoopShape::sourceName(const double* data) const {
    const auto place = placeOf(data);
    return place ? lowerCase(elements_[*place].name()) : "(a number)";
}

std::vector<std::string> LoopShape::wiresOf(const NodeEntry& entry) const {
    std::vector<std::string> wires;
    for (Actuators* group : entry.declaration.actuators)
        for (std::size_t channel = 0; channel < group->size(); ++channel)
            if (const double* source = group->channels()[channel].source)
                wires.push_back(group->name() + std::to_string(channel) + "=" + sourceName(source));
    std::map<std::string, std::vector<std::string>> sources; // a list has several inputs of one name
    for (const InputSpec& spec : entry.declaration.inputs) {
        if (entry.io() || spec.source.empty())
            continue;
        const Input& input = *spec.input;
        const std::string rest = input.size() > 1 ? " to " + sourceName(input.data() + input.size() - 1) : "";
        sources[spec.name].push_back(sourceName(input.data()) + rest);
    }
    for (const auto& [name, each] : sources)
        wires.push_back(name + "=" + joined(each, ","));
    std::sort(wires.begin(), wires.end());
    return wires;
}

NodeShape LoopShape::describe(const NodeEntry& entry) const {
    const bool isALoopPart = dynamic_cast<const LoopPart*>(entry.node.get()) != nullptr;
    const Word kind = entry.io() ? NodeShape::device : isALoopPart ? NodeShape::onlooker : NodeShape::block;
    NodeShape shape{entry.name(), entry.type.name, kind, wiresOf(entry), {}, {}, {}};
    if (entry.block())
        shape.options = fixedOptionsOf(entry);
    for (const OutputSpec& output : entry.declaration.outputs)
        shape.signals.push_back(shapeOf(output, entry.declaration));
    for (const Region& region : Program::stateOf(entry))
        shape.regions.push_back(region.bytes);
    return shape;
}

} // namespace rtloop
