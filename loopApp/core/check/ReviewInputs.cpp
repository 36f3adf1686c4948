// Controllers and guards that are wired to the wrong signal.
#include "Review.h"

namespace rtloop {
namespace {

using Role = InputSpec::Role;

const std::string& unitAt(const Review& review, const Input& in, std::size_t index) {
    return review.program.labels().unitOfSourceAt(in.offset(index));
}

/// A setpoint or a limit is compared with the input that it matches.
void reviewUnits(Review& review, const NodeEntry& entry, const InputSpec& input) {
    const auto& inputs = entry.declaration.inputs;
    const auto other =
        std::find_if(inputs.begin(), inputs.end(), [&](const InputSpec& each) { return each.input == input.matched; });
    if (other == inputs.end() || input.source.empty() || other->source.empty())
        return;
    for (std::size_t index = 0; index < other->input->size(); ++index) {
        const std::string &own = unitAt(review, *input.input, index), &wanted = unitAt(review, *other->input, index);
        if (!own.empty() && !wanted.empty() && own != wanted)
            return review.warn(entry, input.option, Concern::Units,
                               input.option + "=" + input.source + " is in " + own + ", and " + other->option + "=" +
                                   other->source + " is in " + wanted);
    }
}

/// `drivers` gives the element that each output is wired to, by where its readback lies.
void reviewMeasurement(Review& review, const NodeEntry& entry, const InputSpec& input,
                       const std::map<const double*, const double*>& drivers) {
    const Input& in = *input.input;
    const auto isOwn = [&](const double* element) {
        const auto& outputs = entry.declaration.outputs;
        return std::any_of(outputs.begin(), outputs.end(), [&](const OutputSpec& each) {
            return each.output->data() <= element && element < each.output->data() + each.output->size();
        });
    };
    ElementRuns constant, echoed;
    for (std::size_t index = 0; index < in.size(); ++index) {
        const auto driver = drivers.find(in.data() + index);
        if (review.bounds.of(in, index).isOneValue())
            constant.add(index, [] { return "a constant"; });
        else if (driver != drivers.end() && isOwn(driver->second))
            echoed.add(index, [] { return "what it has written itself, and no input"; });
    }
    // Some constants are masked channels.
    if (const ElementRuns& found = constant.count() == in.size() ? constant : echoed; found.count() != 0)
        review.warn(entry, input.option, Concern::NoFeedback,
                    "it has no feedback: " + review.named(input, found) + " is " + found.remark);
}

} // namespace

void reviewInputs(Review& review) {
    std::map<const double*, const double*> drivers;
    for (const Actuator* output : review.program.outputs().driven())
        drivers[output->written] = output->source;
    for (const auto& entry : review.program.nodes()) {
        for (const InputSpec& input : entry->declaration.inputs) {
            if ((input.role == Role::Setpoint || input.role == Role::Watched) && review.doubted.empty())
                reviewUnits(review, *entry, input);
            else if (input.role == Role::Measurement)
                reviewMeasurement(review, *entry, input, drivers);
        }
    }
}

} // namespace rtloop
