#include <algorithm>
#include <set>

#include <rtloop/options/Names.h>

#include "Loop.h"
#include "Stage.h"

namespace rtloop {
namespace {

using Blocks = std::set<const NodeEntry*>;

bool isPid(const NodeEntry& entry) {
    return entry.type.name == "pid";
}

/// The blocks that an input comes through, back to the nearest controllers.
Blocks blocksBefore(const NodeEntries& nodes, const InputSpec& input) {
    Blocks found;
    for (std::vector<const InputSpec*> left{&input}; !left.empty();) {
        const std::string name = left.back()->source.substr(0, left.back()->source.find('.'));
        left.pop_back();
        for (const auto& entry : nodes)
            if (entry->block() && sameName(entry->name(), name) && found.insert(entry.get()).second && !isPid(*entry))
                for (const InputSpec& earlier : entry->declaration.inputs)
                    left.push_back(&earlier);
    }
    return found;
}

bool leadsToADevice(const NodeEntries& nodes, const NodeEntry& block) {
    for (const auto& entry : nodes)
        for (const InputSpec& input : entry->declaration.inputs)
            if (!entry->declaration.actuators.empty() && blocksBefore(nodes, input).count(&block) != 0)
                return true;
    return false;
}

bool tracksTheDevice(const NodeEntry& entry) {
    const auto& inputs = entry.declaration.inputs;
    const auto isTrack = [](const InputSpec& spec) { return spec.name == "track" && spec.input->wired(); };
    return isPid(entry) && std::none_of(inputs.begin(), inputs.end(), isTrack);
}

} // namespace

class SumBlock final : public Stage {
    void declare(Declaration& node) override {
        node.inputList(terms_, "in", "Terms: signals of one width, and scalars");
        node.parameter(weights_, "weights", Spec::array(std::vector<double>(terms_.size(), 1)),
                       "A factor for each term; by default 1, and [1, -1] subtracts");
        declareOut(node, "Weighted sum");
    }

    void prepare(Setup& setup) override {
        out_.resize(commonWidth(terms_));
        setup.specOf(weights_).spec.length(terms_.size(), terms_.size());
        for (std::size_t term = 0; term < terms_.size(); ++term)
            if (terms_[term].size() == out_.size())
                passBack(setup, terms_[term], term);
    }

    /// An idle controller makes up for the other terms. If those follow it, it would chase itself and run away.
    void join(Loop& loop) override {
        if (!carriesControl_)
            return;
        const NodeEntries& nodes = loop.nodes();
        const NodeEntry& own =
            **std::find_if(nodes.begin(), nodes.end(), [this](const auto& entry) { return entry->node.get() == this; });
        Blocks controllers;
        for (const InputSpec& term : own.declaration.inputs)
            for (const NodeEntry* block : blocksBefore(nodes, term))
                if (tracksTheDevice(*block) && !controllers.insert(block).second && leadsToADevice(nodes, own))
                    throw Error("several terms come from " + block->name() +
                                ", which then cannot tell where to start from on enable: give it track=");
    }

    void step(const Cycle&) override {
        for (std::size_t i = 0; i < out_.size(); ++i)
            out_[i] = sumWithout(terms_.size(), i);
    }

    Reach reachThrough(std::size_t term, std::size_t element) const noexcept override {
        return reach(element).before(weights_.array()[term], sumWithout(term, element));
    }

    double sumWithout(std::size_t leftOut, std::size_t element) const noexcept {
        const std::vector<double>& weights = weights_.array();
        double sum = 0;
        std::size_t term = 0;
        for (const Input& input : terms_) {
            if (term != leftOut)
                sum += weights[term] * input[element];
            ++term;
        }
        return sum;
    }

    InputList terms_;
    Parameter weights_;
};

RTLOOP_NODE_TYPE(SumBlock, "sum", "Adds or subtracts signals.");

} // namespace rtloop
