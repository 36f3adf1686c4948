#include "Stage.h"

#include <algorithm>

#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

namespace rtloop {
namespace {

// Bounds the time and the stack that reach() takes.
constexpr int deepestRoute = 16;

double elementOf(const Value& value, std::size_t index) {
    return value.elements ? value.array()[std::min(index, value.array().size() - 1)] : value.number;
}

} // namespace

Reach Reach::before(double factor, double offset) const noexcept {
    if (factor == 0 || !std::isfinite(offset))
        return {-INFINITY, INFINITY, NAN, device, bypassed || factor == 0};
    const double first = (min - offset) / factor;
    const double last = (max - offset) / factor;
    return {std::min(first, last), std::max(first, last), (present - offset) / factor, device, bypassed};
}

OutputSpec& Stage::declareOut(Declaration& node, const std::string& help) {
    declaration_ = &node;
    return node.output(out_, "out", help).destinations(destinations_);
}

void Stage::passBack(Setup& setup, const Input& input, std::size_t port) {
    const auto& inputs = declaration_->inputs;
    const std::string& source =
        std::find_if(inputs.begin(), inputs.end(), [&](const InputSpec& spec) { return spec.input == &input; })->source;
    if (source.empty())
        return;
    const std::size_t dot = source.find('.');
    auto* const earlier = dynamic_cast<Stage*>(&setup.node(source.substr(0, dot)));
    // Only a delay can read a later block, whose output has no place yet. A route from it could be a circle.
    if (!earlier || earlier->out_.offset() == 0 || earlier->depth_ == deepestRoute)
        return;
    if (const auto slice = sliceOf(source.substr(dot + 1), "out", earlier->out_.size())) {
        earlier->routes_.push_back({this, port, slice->first, slice->count});
        depth_ = std::max(depth_, earlier->depth_ + 1);
        carriesControl_ = carriesControl_ || earlier->carriesControl_;
    }
}

Reach Stage::reachByRoutes(std::size_t element, const Reach& own) const noexcept {
    Reach all;
    // A signal that drives several outputs saturates only once all of them have.
    const auto add = [&all](const Reach& one, bool leads) {
        if (!all.device || (all.bypassed && !one.bypassed))
            all = one;
        else if (!one.bypassed)
            all = {std::min(all.min, one.min), std::max(all.max, one.max), leads ? one.present : all.present,
                   leads ? one.device : all.device};
    };
    bool ownIsRouted = false;
    for (const Route& route : routes_) {
        if (element < route.first || element >= route.first + route.count)
            continue;
        if (const Reach one = route.next->reachThrough(route.port, element - route.first); one.device) {
            ownIsRouted = ownIsRouted || one.device == own.device;
            add(one, false);
        }
    }
    if (own.device && !ownIsRouted)
        add(own, true);
    return all;
}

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
