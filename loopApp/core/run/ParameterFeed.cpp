#include "ParameterFeed.h"

namespace rtloop {

void ParameterFeed::detach(std::size_t node) {
    detached_.resize(nodes_.size());
    detached_[node] = true;
}

void ParameterFeed::adopt(const ParameterSet& set) noexcept {
    for (std::size_t node = 0; node < nodes_.size(); ++node)
        if (set.nodes[node]->generation > generation_ && (detached_.empty() || !detached_[node]))
            imposeFromRt(node, *set.nodes[node]);
    generation_ = set.generation;
}

void ParameterFeed::imposeFromRt(std::size_t node, const NodeValues& values) noexcept {
    Declaration& declaration = nodes_[node]->declaration;
    for (const ParameterSpec& spec : declaration.parameters) {
        const Value& value = values.values[spec.parameter->index()];
        spec.parameter->assign(value);
        if (value.elements)
            std::copy_n(value.elements->data(), spec.signalWidth, spec.signal);
        else
            std::fill_n(spec.signal, spec.signalWidth, value.number);
    }
    for (std::size_t derivation = 0; derivation < declaration.derivations.size(); ++derivation)
        if (const void** result = declaration.derivations[derivation].result)
            *result = values.derived[derivation].get();
    if (generation_ != 0)
        nodes_[node]->node->parametersChanged();
}

} // namespace rtloop
