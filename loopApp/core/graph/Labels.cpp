#include "Labels.h"

#include <rtloop/engine/Channels.h>

#include "ElementName.h"
#include "ElementParameters.h"
#include "LabelSpread.h"
#include "RecordNames.h"
#include "Topology.h"

namespace rtloop {
namespace {

using Flow = OutputSpec::Flow;
using Groups = std::vector<LabelGroup>;

void addMember(LabelGroup& group, const Declaration::Terminal& terminal) {
    if (terminal.output)
        group.members.push_back({terminal.output->offset(), terminal.output->size(), true});
    else if (terminal.input->wired())
        group.members.push_back({terminal.input->offset(), terminal.input->size(), false});
}

void addJoins(const Declaration& block, Groups& groups) {
    for (const OutputSpec& output : block.outputs)
        if (output.flow == Flow::Joined)
            Topology::forEachLink(block, output, Topology::isPath, [&](std::size_t in, auto, std::size_t out, auto) {
                groups.push_back({{{in, 1, false}, {out, 1, true}}});
            });
}

void addSharedUnits(const Declaration& block, Groups& groups) {
    for (const OutputSpec& output : block.outputs) {
        if (!output.passesOn)
            continue;
        addMember(groups.emplace_back(), *output.sizedBy);
        addMember(groups.back(), *output.output);
    }
    for (const std::vector<Declaration::Terminal>& terminals : block.sharedUnits) {
        LabelGroup& group = groups.emplace_back();
        for (const Declaration::Terminal& terminal : terminals) {
            addMember(group, terminal);
            for (const OutputSpec& output : block.outputs)
                group.isMixed |= output.output == terminal.output && output.flow == Flow::Mixed;
        }
    }
}

/// What an element has until a name reaches it.
LabelSpread::Id firstNameOf(const NodeEntry& entry, const OutputSpec& output) {
    // A device's channel has its own name or none, and so has what is picked or pooled from such channels.
    const auto isIt = [&](const Declaration::Terminal& terminal) { return terminal.output == output.output; };
    const auto holdsIt = [&](const auto& terminals) { return std::any_of(terminals.begin(), terminals.end(), isIt); };
    const auto& shared = entry.declaration.sharedUnits;
    if (entry.io() || (output.flow == Flow::Mixed && std::any_of(shared.begin(), shared.end(), holdsIt)))
        return LabelSpread::several;
    const bool isNewChannel = output.isControl || output.flow == Flow::Mixed || output.flow == Flow::Unknown;
    return isNewChannel ? LabelSpread::awaited : LabelSpread::none;
}

/// Its error belongs to the measurement, and its output to the actuator. Only backwards does a name cross it.
void addControlledNames(const Declaration& block, const Output& control, Groups& forwards, Groups& backwards) {
    Groups sides;
    addSharedUnits(block, sides);
    for (LabelGroup& side : sides) {
        auto& members = side.members;
        if (std::any_of(members.begin(), members.end(),
                        [&](const auto& each) { return each.isOutput && each.first == control.offset(); }))
            members.erase(
                std::remove_if(members.begin(), members.end(), [](const auto& each) { return !each.isOutput; }),
                members.end());
    }
    forwards.insert(forwards.end(), sides.begin(), sides.end());
    LabelGroup& crossing = backwards.emplace_back();
    addMember(crossing, control);
    for (const InputSpec& input : block.inputs)
        if (input.role == InputSpec::Role::Measurement)
            addMember(crossing, *input.input);
}

/// A channel keeps its name through whatever works element by element.
void addSharedNames(const Declaration& block, Groups& forwards, Groups& backwards) {
    for (const OutputSpec& output : block.outputs)
        if (output.isControl && output.flow == Flow::Elementwise)
            return addControlledNames(block, *output.output, forwards, backwards);
    LabelGroup channels;
    for (const OutputSpec& output : block.outputs)
        if (output.flow == Flow::Elementwise || (output.sizedBy && output.flow == Flow::None))
            addMember(channels, *output.output);
    if (channels.members.empty())
        return;
    const std::size_t width = channels.members.front().size;
    for (const InputSpec& input : block.inputs)
        if (input.input->size() == width && (Topology::isPath(input) || &input == &block.inputs.front()))
            addMember(channels, *input.input);
    forwards.push_back(channels);
    backwards.push_back(channels);
}

/// Each output of a device, with the element that it is wired to.
void addWires(const NodeEntries& nodes, const SignalStore& store, Groups& groups) {
    const auto offsetOf = [&](const double* element) { return static_cast<std::size_t>(element - store.values); };
    for (const auto& entry : nodes)
        for (const Actuators* group : entry->declaration.actuators)
            for (const Actuator& actuator : group->channels())
                if (actuator.source)
                    groups.push_back({{{offsetOf(actuator.source), 1, false}, {offsetOf(actuator.written), 1, true}}});
}

std::string ratioOf(const std::string& above, const std::string& below, int secondsPower) {
    if (above == below)
        return secondsPower < 0 ? "1/s" : secondsPower > 0 ? "s" : "";
    const std::string divisor = below.find_first_of("/ *") == below.npos ? below : "(" + below + ")";
    return above + (secondsPower > 0 ? " s" : "") + (below.empty() ? "" : "/" + divisor) +
           (secondsPower < 0 ? "/s" : "");
}

} // namespace

Labels::Labels(const NodeEntries& nodes, const SignalStore& store, std::size_t elements, Mistakes& mistakes)
    : texts_(LabelSpread::firstLabel), ids_{{"", LabelSpread::none}}, units_(elements), names_(elements) {
    findUnits(nodes, store);
    findNames(nodes, store, mistakes);
    ids_.clear();
}

Labels::Id Labels::idOf(const std::string& text) {
    const auto [known, isNew] = ids_.try_emplace(text, texts_.size());
    if (isNew)
        texts_.push_back(text);
    return known->second;
}

void Labels::findUnits(const NodeEntries& nodes, const SignalStore& store) {
    Groups groups;
    for (const auto& entry : nodes) {
        const Declaration& node = entry->declaration;
        for (const OutputSpec& output : node.outputs) {
            for (std::size_t index = 0; index < output.output->size(); ++index) {
                const std::string* const given = entry->pvSettings.of(output).unitOf(index);
                units_[output.output->offset() + index] = idOf(given ? *given : output.unitOf(index));
            }
        }
        for (const ParameterSpec& parameter : node.parameters) {
            const std::string* const given = entry->pvSettings.of(parameter).unitOf(std::nullopt);
            if (parameter.signal)
                std::fill_n(units_.begin() + (parameter.signal - store.values), parameter.signalWidth,
                            idOf(given ? *given : parameter.spec.unitName()));
        }
        addJoins(node, groups);
        addSharedUnits(node, groups);
    }
    addWires(nodes, store, groups);
    LabelSpread spread(units_);
    spread.forwards(groups);
    unitsOfSources_ = units_;
    spread.backwards(groups);
    // For what reads a controller's output, and its limits.
    spread.forwards(groups);
    spread.backwards(groups);
}

void Labels::findNames(const NodeEntries& nodes, const SignalStore& store, Mistakes& mistakes) {
    std::map<std::string, std::string> owners;
    for (const auto& entry : nodes) {
        mistakes.attempt(entry->name(), [&] {
            for (const OutputSpec& output : entry->declaration.outputs) {
                const ItemSettings& settings = entry->pvSettings.of(output);
                for (std::size_t index = 0; index < output.output->size(); ++index) {
                    Id& id = names_[output.output->offset() + index];
                    id = firstNameOf(*entry, output);
                    if (!settings.hasName(index))
                        continue;
                    const std::string &name = settings.names[index],
                                      element = entry->name() + "." + elementName(output.name, index);
                    if (const auto [first, isNew] = owners.emplace(name, element); !isNew)
                        throw Error(output.name + ".names: " + name + " names both " + first->second + " and " +
                                    element);
                    id = idOf(name);
                }
            }
        });
    }
    if (owners.empty())
        return;
    Groups forwards, backwards;
    for (const auto& entry : nodes) {
        addJoins(entry->declaration, forwards);
        addJoins(entry->declaration, backwards);
        if (entry->block())
            addSharedNames(entry->declaration, forwards, backwards);
    }
    addWires(nodes, store, backwards);
    LabelSpread spread(names_);
    spread.forwards(forwards);
    spread.backwards(backwards);
    spread.forwards(forwards);
}

const std::string& Labels::unitAt(std::size_t offset, std::size_t count) const {
    const auto first = units_.begin() + offset;
    return texts_[count != 0 && std::equal(first + 1, first + count, first) ? *first : LabelSpread::none];
}

std::string Labels::unitOf(const NodeEntry& entry, const ParameterSpec& parameter,
                           std::optional<std::size_t> element) const {
    if (const std::string* const given = entry.pvSettings.of(parameter).unitOf(element))
        return *given;
    const auto unitOfSignal = [&](const auto& signal) {
        return element && *element < signal.size() ? unitAt(signal.offset() + *element)
                                                   : unitAt(signal.offset(), signal.size());
    };
    const Declaration& node = entry.declaration;
    for (const InputSpec& input : node.inputs)
        if (input.parameter == parameter.parameter && input.input->wired())
            return unitOfSignal(*input.input);
    for (const Declaration::ParameterUnit& rule : node.parameterUnits) {
        if (rule.parameter != parameter.name)
            continue;
        const std::string above = unitOfSignal(*rule.of), below = rule.per ? unitOfSignal(*rule.per) : "";
        if (above.empty() || (rule.per && below.empty()))
            break;
        const std::string unit = ratioOf(above, below, rule.secondsPower);
        return unit.size() <= longestUnit ? unit : "";
    }
    return parameter.spec.unitName();
}

} // namespace rtloop
