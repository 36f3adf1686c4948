#include <rtloop/pv/PvTable.h>

#include <algorithm>
#include <utility>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

namespace rtloop {

void Pv::store(Reading reading) {
    const Lock lock(table_.mutex_);
    if (reading.severity == reading_.severity && reading.count == reading_.count && reading.value == reading_.value &&
        reading.slice.data == reading_.slice.data && reading.slice.size == reading_.slice.size)
        return;
    reading_ = std::move(reading);
    if (!std::exchange(changed_, true))
        table_.changes_.push_back(this);
}

void Pv::set(const Value& value, Severity severity) {
    setStamped(value, severity, {});
}

void Pv::setStamped(const Value& value, Severity severity, EventStamp stamp) {
    const bool isNumber = type_ == Type::Float64 || type_ == Type::Int32;
    store({value, 0, isNumber && !std::isfinite(value.number) ? Severity::Invalid : severity, {}, stamp});
}

void Pv::setCount(std::uint64_t count, Severity severity) {
    store({{}, static_cast<std::int64_t>(count), severity});
}

Reading Pv::read() const {
    const Lock lock(table_.mutex_);
    return reading_;
}

std::string Pv::write(const Value& value) {
    try {
        if (!writable())
            throw Error("it is read-only");
        awaited_ = command_.run(value);
    } catch (const std::exception& error) {
        complain(error.what());
        return name_ + ": " + error.what();
    }
    return "";
}

void Pv::complain(const std::string& reason) {
    table_.lastError_->setText(name_ + ": " + reason);
}

PvTable::PvTable() : lastError_(&add("LastError", Pv::Type::Text)) {
    lastError_->setText("");
    addTemplate("text.template", {{"NAME", "LastError"}, {"DESC", "Why the last write was refused"}});
}

Pv& PvTable::add(const std::string& name, Pv::Type type, Pv::Writer writer) {
    if (find(name))
        throw Error("two PVs would be named " + name);
    Pv& pv = entries_.emplace_back(*this, entries_.size(), name, type);
    byName_[lowerCase(name)] = &pv;
    if (!writer)
        return pv;
    pv.isSetting_ = true;
    pv.command_.run = [&pv, writer = std::move(writer)](const Value& value) {
        writer(value);
        pv.set(value);
        return 0;
    };
    return pv;
}

Pv& PvTable::addCommand(const std::string& name, Pv::Type type, Pv::Command command) {
    Pv& pv = add(name, type);
    pv.command_ = std::move(command);
    return pv;
}

Pv& PvTable::addSetting(const std::string& name, const Spec& spec) {
    const Pv::Type type = spec.type() == Spec::Type::Number ? Pv::Type::Float64 : Pv::Type::Int32;
    Pv& pv = add(name, type, [spec](const Value& value) { spec.check(value); });
    pv.set(spec.initial());
    return pv;
}

Pv& PvTable::addButton(const std::string& name, std::function<void()> action) {
    const auto press = [action = std::move(action)](const Value& value) {
        if (value.number != 0)
            action();
        return 0;
    };
    Pv& pv = addCommand(name, Pv::Type::Int32, {press});
    pv.set(0.0);
    return pv;
}

void PvTable::addTemplate(std::string file, Macros macros, std::vector<const Pv*> optional) {
    templates_.push_back({std::move(file), std::move(macros), std::move(optional)});
}

Pv* PvTable::find(const std::string& name) {
    const auto entry = byName_.find(lowerCase(name));
    return entry == byName_.end() ? nullptr : entry->second;
}

std::vector<Pv*> PvTable::takeChanges(bool all) {
    const Lock lock(mutex_);
    std::vector<Pv*> changes = std::exchange(changes_, {});
    for (Pv* pv : changes)
        pv->changed_ = false;
    if (all) {
        changes.clear();
        for (Pv& pv : entries_)
            changes.push_back(&pv);
    }
    std::sort(changes.begin(), changes.end(), [](const Pv* a, const Pv* b) { return a->index() < b->index(); });
    return changes;
}

} // namespace rtloop
