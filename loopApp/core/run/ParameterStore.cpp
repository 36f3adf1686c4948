#include "ParameterStore.h"

#include <utility>

namespace rtloop {

ParameterStore::ParameterStore(const Program& program, ParameterFeed& feed)
    : nodes_(program.nodes()), feed_(feed), history_{program.firstParameters()} {}

void ParameterStore::commit(const Changes& changes) {
    if (changes.empty())
        return;
    ParameterSet set = history_.back();
    ++set.generation;
    for (const auto& [node, changed] : changes) {
        std::vector<Value> values = set.nodes[node]->values;
        for (const auto& [parameter, value] : changed)
            overwrite(values[parameter], value);
        const NodeEntry& entry = *nodes_[node];
        set.nodes[node] = withContext(entry.name(), [&] { return derive(entry, std::move(values), set.generation); });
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
}

void ParameterStore::refuseIfDetached(std::size_t node) const {
    if (const auto found = detached_.find(node); found != detached_.end())
        throw Error(found->second);
}

void ParameterStore::show(std::size_t node, const NodeValues& values) {
    const Lock lock(mutex_);
    ParameterSet set = history_.back();
    set.nodes[node] = std::make_shared<NodeValues>(NodeValues{++set.generation, values.values, values.derived, true});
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
    else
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
