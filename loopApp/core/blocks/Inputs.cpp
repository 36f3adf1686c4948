#include "Inputs.h"

#include <rtloop/options/Numbers.h>

namespace rtloop {
namespace {

double elementOf(const Value& value, std::size_t index) {
    return value.elements ? value.array()[std::min(index, value.array().size() - 1)] : value.number;
}

} // namespace

std::size_t commonWidth(const InputList& inputs) {
    std::size_t width = 1;
    for (const Input& input : inputs) {
        if (input.size() != 1 && width != 1 && input.size() != width)
            throw Error("in: signals of " + std::to_string(width) + " and " + std::to_string(input.size()) +
                        " elements do not fit together. Accepted: signals of one width, and scalars.");
        width = std::max(width, input.size());
    }
    return width;
}

void requireOrdered(Declaration& node, const InputSpec& low, const InputSpec& high) {
    node.check([&low, &high](const Values& values) {
        if (!low.parameter || !high.parameter)
            return;
        for (std::size_t i = 0; i < std::max(low.input->size(), high.input->size()); ++i) {
            const double lower = elementOf(values[*low.parameter], i);
            const double upper = elementOf(values[*high.parameter], i);
            if (lower > upper)
                throw Error(low.name + "=" + formatNumber(lower) + " is above " + high.name + "=" +
                            formatNumber(upper));
        }
    });
}

} // namespace rtloop
