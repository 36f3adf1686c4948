#pragma once

#include "Topology.h"

namespace rtloop {

/// Asks blocks how their outputs depend on their inputs, and answers for those that do not say.
class Relations {
public:
    /// A block may name this many terms more than it has inputs.
    static constexpr std::size_t spareTerms = 8;

    explicit Relations(const NodeEntries& nodes) {
        std::size_t inputs = 0;
        for (const auto& entry : nodes)
            inputs = std::max(inputs, entry->declaration.inputs.size());
        terms_.resize(inputs + spareTerms + 1);
    }

    /// The result lasts until the next call. If it is not known, it has every input that might count, with a slope
    /// of NaN.
    Relation of(const NodeEntry& block, const OutputSpec& output, std::size_t index, Rest rest = Rest(nullptr),
                bool trusted = true) noexcept {
        using Flow = OutputSpec::Flow;
        Relation relation(rest, terms_.data(), block.declaration.inputs.size() + spareTerms);
        relation.isKnown = trusted && (output.flow != Flow::Unknown || output.isControl);
        if (relation.isKnown)
            block.block()->relate(*output.output, index, relation);
        if (relation.isKnown)
            return relation;
        relation.forgetTerms();
        if (output.isControl) {
            relation.controls().isMovable = false;
        } else if (output.passesOn && trusted) {
            relation.add(*output.sizedBy, index, 1);
            relation.settlesIn(0);
            relation.isKnown = true;
            relation.isExact = false;
            return relation;
        }
        for (const InputSpec& input : block.declaration.inputs) {
            const Input& in = *input.input;
            if (!in.wired() || !Topology::isPath(input))
                continue;
            if (output.flow == Flow::Elementwise && in.size() == output.output->size())
                relation.add(in, index, NAN);
            else
                relation.addAll(in, nullptr);
        }
        return relation;
    }

private:
    std::vector<Relation::Term> terms_;
};

inline double slopeOf(const Relation::Term& term, std::size_t element) noexcept {
    return term.slopes ? term.slopes[element] : term.slope;
}

} // namespace rtloop
