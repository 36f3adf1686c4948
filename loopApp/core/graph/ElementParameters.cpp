#include "ElementParameters.h"

namespace rtloop {

bool isPerElement(const NodeEntry& entry, const ParameterSpec& parameter) {
    const auto* const block = dynamic_cast<const ElementParameters*>(entry.node.get());
    return block && block->isPerElement(*parameter.parameter);
}

void widenElementParameters(NodeEntry& entry) {
    for (ParameterSpec& parameter : entry.declaration.parameters) {
        const auto widens = [&](const InputSpec& input) {
            return input.isWidened && input.parameter == parameter.parameter;
        };
        const auto& inputs = entry.declaration.inputs;
        const bool isOneForAll =
            parameter.initial.array().size() == 1 && std::any_of(inputs.begin(), inputs.end(), widens);
        if (!isPerElement(entry, parameter) && !isOneForAll)
            continue;
        const InputSpec& channels = entry.declaration.inputs.front();
        const std::size_t width = channels.input->size();
        std::vector<double> numbers = parameter.initial.array();
        if (numbers.size() <= 1)
            numbers = std::vector(width, numbers.empty() ? parameter.initial.number : numbers.front());
        if (numbers.size() != width)
            throw Error(parameter.name + " has " + std::to_string(numbers.size()) + " elements, and " + channels.name +
                        " has " + std::to_string(width) + ". Accepted: one for each, or one for all.");
        const Spec given = parameter.spec;
        parameter.spec =
            Spec::array().unit(given.unitName()).range(given.lowest(), given.highest()).length(width, width);
        parameter.initial.elements = Value::of(std::move(numbers)).elements;
        parameter.initial.number = NAN;
    }
}

} // namespace rtloop
