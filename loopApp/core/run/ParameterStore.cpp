#include "ParameterStore.h"

#include <utility>

namespace rtloop {

ParameterStore::ParameterStore(NodeEntries& nodes, ParameterFeed& feed) : nodes_(nodes), feed_(feed) {
    ParameterSet first{1, {}};
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
        std::vector<Value> values;
        for (const ParameterSpec& parameter : nodes_[node]->declaration.parameters) {
            // prepare() may have narrowed what an array accepts.
            if (parameter.spec.type() == Spec::Type::Array)
                withContext(nodes_[node]->name() + ": " + parameter.name,
                            [&] { parameter.spec.check(parameter.initial); });
            values.push_back(parameter.initial);
        }
        first.nodes.push_back(derive(node, std::move(values), first.generation));
    }
    feed_.offerFromNonRt(first);
    history_.push_back(std::move(first));
}

std::shared_ptr<const NodeValues> ParameterStore::derive(std::size_t node, std::vector<Value> values,
                                                         std::uint64_t generation) const {
    auto result = std::make_shared<NodeValues>(NodeValues{generation, std::move(values), {}});
    withContext(nodes_[node]->name(), [&] {
        for (const Declaration::Derivation& derivation : nodes_[node]->declaration.derivations)
            result->derived.push_back(derivation.derive(Values(result->values)));
    });
    return result;
}

void ParameterStore::commit(const Changes& changes) {
    if (changes.empty())
        return;
    ParameterSet set = history_.back();
    ++set.generation;
    for (const auto& [node, changed] : changes) {
        std::vector<Value> values = set.nodes[node]->values;
        for (const auto& [parameter, value] : changed)
            values[parameter] = value;
        set.nodes[node] = derive(node, std::move(values), set.generation);
    }
    offer(std::move(set));
}

void ParameterStore::offer(ParameterSet set) {
    for (const auto& listener : listeners_)
        listener(set);
    if (feed_.offerFromNonRt(set))
        history_.pop_back();
    history_.push_back(std::move(set));
}

void ParameterStore::listen(std::function<void(const ParameterSet&)> listener) {
    const Lock lock(mutex_);
    listener(history_.back());
    listeners_.push_back(std::move(listener));
}

void ParameterStore::detach(std::size_t node, const std::string& reason) {
    const Lock lock(mutex_);
    detached_[node] = reason;
    feed_.detach(node);
}

void ParameterStore::refuseIfDetached(std::size_t node) const {
    if (const auto found = detached_.find(node); found != detached_.end())
        throw Error(found->second);
}

void ParameterStore::show(std::size_t node, const NodeValues& values) {
    const Lock lock(mutex_);
    ParameterSet set = history_.back();
    set.nodes[node] = std::make_shared<NodeValues>(NodeValues{++set.generation, values.values, values.derived});
    offer(std::move(set));
}

void ParameterStore::write(std::size_t node, std::size_t parameter, const Value& value) {
    const Lock lock(mutex_);
    const bool unchanged = value == history_.back().nodes[node]->values[parameter];
    // The records of an array or a text that autosave has not restored are processed empty.
    const bool isBlank = std::isnan(value.number) && value.text.empty() && value.array().empty();
    const Spec& spec = nodes_[node]->declaration.parameters[parameter].spec;
    if (restoring_ && isBlank && spec.type() != Spec::Type::Number)
        return;
    if (restoring_ && unchanged) {
        // The later of two restored values counts, even where it is the script's.
        if (const auto earlier = pending_.find(node); earlier != pending_.end())
            earlier->second.erase(parameter);
        return;
    }
    refuseIfDetached(node);
    spec.check(value);
    if (held_ || restoring_)
        pending_[node][parameter] = value;
    else if (!unchanged)
        commit({{node, {{parameter, value}}}});
}

void ParameterStore::press(std::size_t node, std::size_t button) {
    const Lock lock(mutex_);
    refuseIfDetached(node);
    commit({{node, {{button, Value::of(history_.back().nodes[node]->values[button].number + 1)}}}});
}

void ParameterStore::setHold(bool hold) {
    const Lock lock(mutex_);
    if (!hold && !restoring_) {
        commit(pending_);
        pending_.clear();
    }
    held_ = hold;
}

void ParameterStore::apply() {
    const Lock lock(mutex_);
    commit(pending_);
    pending_.clear();
}

std::size_t ParameterStore::pendingCount() {
    const Lock lock(mutex_);
    std::size_t count = 0;
    for (const auto& node : pending_)
        count += node.second.size();
    return count;
}

void ParameterStore::finishRestoring() {
    const Lock lock(mutex_);
    restoring_ = false;
    commit(std::exchange(pending_, {}));
}

ParameterSet ParameterStore::inUse(std::uint64_t generation) {
    const Lock lock(mutex_);
    while (history_.size() > 1 && history_[1].generation <= generation)
        history_.pop_front();
    return history_.front();
}

} // namespace rtloop
