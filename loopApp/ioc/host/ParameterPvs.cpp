#include "ParameterPvs.h"

#include <iocInit.h>

#include <rtloop/options/Numbers.h>

#include "Command.h"
#include "Directions.h"
#include "ElementParameters.h"
#include "Purposes.h"
#include "PvNames.h"
#include "Saved.h"
#include "Setpoint.h"

namespace rtloop {
namespace {

using Saved = Restoration::Saved;
using Shows = RecordSettings::Shows;
using Standing = ParameterStore::Standing;

/// In a supplement: the value is the script's, and should be whatever the script says at the next start.
const std::vector<double> asInScript{-1};

struct RecordKind {
    Pv::Type type;
    const char* file;
};

RecordKind recordFor(Spec::Type type) {
    switch (type) {
    case Spec::Type::Number:
        return {Pv::Type::Float64, "parameter.template"};
    case Spec::Type::Integer:
        return {Pv::Type::Int32, "parameterInteger.template"};
    case Spec::Type::Flag:
        return {Pv::Type::Int32, "parameterFlag.template"};
    case Spec::Type::Choice:
        return {Pv::Type::Int32, "parameterChoice.template"};
    case Spec::Type::Text:
        return {Pv::Type::Text, "parameterText.template"};
    default:
        return {Pv::Type::Array, "parameterArray.template"};
    }
}

} // namespace

ParameterPvs::ParameterPvs(PvTable& table, Loop& loop, ChangeLog& changes, RecordSettings& settings)
    : table_(table), loop_(loop), changes_(changes), settings_(settings), scriptValues_(table, loop) {
    loop.parameters().report([this](const ParameterStore::Setpoint& setpoint) { showSetpoint(setpoint); },
                             [&loop](const std::string& line) { printMessage("loop " + loop.name() + ": " + line); });
}

PvTable::Macros ParameterPvs::macrosFor(const std::string& name, const Entries& entries,
                                        std::optional<std::size_t> element) const {
    const ParameterSpec& parameter = *entries.parameter;
    const Spec& spec = parameter.spec;
    PvTable::Macros macros{{"NAME", name},
                           {"DESC", parameter.help},
                           {"EGU", loop_.program().labels().unitOf(*loop_.nodes()[entries.node], parameter, element)}};
    const std::size_t capacity = spec.mostElements() + (spec.type() == Spec::Type::Text ? 1 : 0);
    macros["NELM"] = std::to_string(capacity);
    // Clients cut a write to what the record holds. With room for one more, one that is too long is refused.
    macros["ROOM"] = std::to_string(capacity + 1);
    if (std::isfinite(spec.lowest()) && std::isfinite(spec.highest())) {
        macros["LOPR"] = formatNumber(spec.lowest());
        macros["HOPR"] = formatNumber(spec.highest());
    }
    for (std::size_t index = 0; index < spec.choices().size(); ++index)
        macros["CHOICE" + std::to_string(index)] = spec.choices()[index];
    return macros;
}

const ItemSettings& ParameterPvs::settingsOf(const Entries& entries) const {
    return loop_.nodes()[entries.node]->pvSettings.of(*entries.parameter);
}

void ParameterPvs::add(std::size_t node, const ParameterSpec& parameter) {
    const std::string name = pvNameOf(*loop_.nodes()[node], parameter);
    if (parameter.isButton)
        return addButton(name, node, parameter);
    const std::size_t index = parameter.parameter->index();
    ParameterStore& store = loop_.parameters();
    const RecordKind record = recordFor(parameter.spec.type());
    const auto write = [this, &store, node, index, name](const Value& value) {
        if (getIocState() < iocRunning) // the first processing, by when all that was saved is known
            store.restore(node, index, [&](Saved& saved) { scriptValues_.follow(node, index, saved); });
        else if (store.isRestoring())
            throw Error("the loop has not started");
        const std::uint64_t generation = store.write(node, index, value);
        const Lock lock(doubtsMutex_);
        doubts_.erase(name);
        return generation;
    };
    Entries& entries = entries_[{node, index}];
    entries = {node, &parameter, &table_.addCommand(name, record.type, {write}), nullptr, nullptr};
    entries.setpoint->set(entries.given = parameter.initial);
    for (const InputSpec& input : loop_.nodes()[node]->declaration.inputs)
        if (input.parameter == parameter.parameter && input.role == InputSpec::Role::Watched)
            guard(*entries.setpoint);
    // Before the readback, so that a new value is never shown as driven while it is not.
    addDriven(name, node, parameter);
    entries.readback = &table_.add(name + "_RBV", record.type);
    entries.isSet = loop_.program().directions().isSet(node, index);
    PvTable::Macros macros = macrosFor(name, entries, std::nullopt);
    if (entries.isSet)
        macros["RBV_TAG"] = "rtloop:unsaved";
    table_.addTemplate(record.file, macros);
    settings_.add(*entries.setpoint, Shows::Setpoint, settingsOf(entries), std::nullopt);
    settings_.add(*entries.readback, Shows::Value, settingsOf(entries), std::nullopt);
    if (entries.isSet && record.type != Pv::Type::Text)
        addOwn(name, entries);
    else if (record.type != Pv::Type::Text)
        entries.readback->restore = [&store, node, index](const Value& value) {
            store.restore(node, index, [&](Saved& saved) { saved.used = value; });
        };
    if (record.type == Pv::Type::Text || record.type == Pv::Type::Array)
        addSupplement(name, entries);
    if (isPerElement(*loop_.nodes()[node], parameter))
        addElements(name, entries);
    showInUse(entries, parameter.initial, Severity::Invalid);
}

void ParameterPvs::addElements(const std::string& name, Entries& entries) {
    const ParameterSpec& parameter = *entries.parameter;
    ParameterStore& store = loop_.parameters();
    for (std::size_t element = 0; element < parameter.initial.array().size(); ++element) {
        const auto write = [&store, node = entries.node, index = parameter.parameter->index(),
                            element](const Value& value) {
            if (store.isRestoring())
                throw Error("the loop has not started");
            return store.writeElement(node, index, element, value.number);
        };
        const std::string own = name + std::to_string(element);
        entries.elementSetpoints.push_back(&table_.addCommand(own, Pv::Type::Float64, {write}));
        entries.elementReadbacks.push_back(&table_.add(own + "_RBV", Pv::Type::Float64));
        table_.addTemplate("parameterElement.template", macrosFor(own, entries, element));
        settings_.add(*entries.elementSetpoints.back(), Shows::Setpoint, settingsOf(entries), element);
        settings_.add(*entries.elementReadbacks.back(), Shows::Value, settingsOf(entries), element);
    }
    showElements(entries.elementSetpoints, parameter.initial, Severity::None);
}

/// A saved array may have another length.
void ParameterPvs::showElements(const std::vector<Pv*>& elements, const Value& value, Severity severity) {
    for (std::size_t element = 0; element < std::min(elements.size(), value.array().size()); ++element)
        elements[element]->set(value.array()[element], severity);
}

void ParameterPvs::showReadbacks(const Entries& entries, const Value& value, Severity severity) const {
    const bool isOfElements =
        !entries.elementReadbacks.empty() && value.array().size() == entries.elementReadbacks.size();
    entries.readback->set(value, isOfElements ? std::max(severity, settingsOf(entries).alarmOf(value.array().data()))
                                              : severity);
    showElements(entries.elementReadbacks, value, severity);
}

/// On the last good value, an interlock would go on saying that all is well.
void ParameterPvs::guard(const Pv& setpoint) {
    onInvalidValue(setpoint, [this, name = setpoint.name()](const std::string& why) {
        const std::string doubt = name + " has no good value: " + why;
        {
            const Lock lock(doubtsMutex_);
            doubts_[name] = doubt;
        }
        // The loop looks for itself when it starts.
        if (getIocState() < iocRunning)
            return;
        loop_.gate().trip(doubt);
        loop_.supervisor().inhibit(doubt);
    });
}

std::string ParameterPvs::whyUnguarded() {
    const Lock lock(doubtsMutex_);
    return doubts_.empty() ? "" : doubts_.begin()->second;
}

void ParameterPvs::addButton(const std::string& name, std::size_t node, const ParameterSpec& parameter) {
    const auto press = [this, node, index = parameter.parameter->index()](const Value& value) {
        return value.number != 0 ? loop_.parameters().press(node, index) : 0;
    };
    Pv& button = table_.addCommand(name, Pv::Type::Int32, {press});
    button.set(0.0);
    settings_.add(button, Shows::Setpoint, loop_.nodes()[node]->pvSettings.of(parameter), std::nullopt);
    table_.addTemplate("button.template", {{"NAME", name}, {"DESC", parameter.help}});
}

void ParameterPvs::addDriven(const std::string& name, std::size_t node, const ParameterSpec& parameter) {
    const auto* const block = dynamic_cast<const ManuallyDriven*>(loop_.nodes()[node]->node.get());
    if (!block || block->manualValue() != parameter.parameter)
        return;
    Pv& driven = table_.add(name + ":Driven", Pv::Type::Int32);
    driven.set(0.0, Severity::Invalid);
    driven.restore = [this, &driven, node, index = parameter.parameter->index()](const Value& value) {
        driven.set(value, Severity::Invalid);
        loop_.parameters().restore(node, index, [&](Saved& saved) { saved.wasDriven = value.flag(); });
    };
    table_.addTemplate("parameterDriven.template", {{"NAME", name}});
    manuals_.push_back({block, &driven});
}

void ParameterPvs::addSupplement(const std::string& name, Entries& entries) {
    const ParameterSpec& parameter = *entries.parameter;
    entries.supplement = &table_.add(name + "_SAV", Pv::Type::Array);
    entries.supplement->restore = [this, node = entries.node, &parameter](const Value& value) {
        loop_.parameters().restore(node, parameter.parameter->index(), [&](Saved& saved) {
            if (parameter.spec.type() != Spec::Type::Text)
                saved.remainders = value.array();
            else if (value.array() == asInScript)
                saved.used = parameter.initial;
            else if (const auto text = fromCodes(value.array()))
                saved.used = Value::of(*text);
        });
    };
    table_.addTemplate("parameterSupplement.template",
                       {{"NAME", name}, {"NELM", std::to_string(parameter.spec.mostElements() + 1)}});
}

void ParameterPvs::addOwn(const std::string& name, Entries& entries) {
    const Spec& spec = entries.parameter->spec;
    const bool isArray = recordFor(spec.type()).type == Pv::Type::Array;
    entries.own = &table_.add(name + ":Own_SAV", Pv::Type::Array);
    entries.own->restore = [this, isArray, node = entries.node,
                            index = entries.parameter->parameter->index()](const Value& value) {
        if (isArray || value.array().size() == 1)
            loop_.parameters().restore(
                node, index, [&](Saved& saved) { saved.used = isArray ? value : Value::of(value.array()[0]); });
    };
    table_.addTemplate("parameterSupplement.template",
                       {{"NAME", name + ":Own"}, {"NELM", std::to_string(isArray ? spec.mostElements() + 1 : 2)}});
}

void ParameterPvs::showInUse(const Entries& entries, const Value& value, Severity severity) const {
    showOwn(entries, value, severity);
    showReadbacks(entries, value, severity);
}

/// Before the readback.
void ParameterPvs::showOwn(const Entries& entries, const Value& value, Severity severity) {
    if (entries.supplement) {
        const Reading shown = (entries.own ? entries.own : entries.readback)->read();
        const bool isNew = (entries.isSet && !entries.own) || !(shown.value == value) ||
                           entries.supplement->read().value.array().empty();
        if (!isNew)
            entries.supplement->set(entries.supplement->read().value, severity);
        else if (value == entries.parameter->initial)
            entries.supplement->setArray(asInScript, severity);
        else
            entries.supplement->setArray(value.elements ? remaindersOf(value.array()) : toCodes(value.text), severity);
    }
    if (entries.own)
        entries.own->set(entries.supplement ? value : Value::of(std::vector{value.number}), severity);
}

void ParameterPvs::showSetpoint(const ParameterStore::Setpoint& setpoint) {
    const auto found = entries_.find({setpoint.node, setpoint.parameter});
    if (found == entries_.end())
        return;
    Entries& entries = found->second;
    const NodeEntry& entry = *loop_.nodes()[entries.node];
    if (setpoint.standing == Standing::Given && dynamic_cast<const Exciting*>(entry.node.get()))
        changes_.noteExcitation(entry.name());
    else if (setpoint.standing == Standing::Given)
        changes_.noteSetting(entries.setpoint->name(), entries.parameter->spec, entries.given, setpoint.value,
                             entries.elementSetpoints.empty() ? nullptr : entry.declaration.inputs.front().input);
    if (setpoint.standing != Standing::Held)
        entries.given = setpoint.value;
    const bool isRefused = !setpoint.refusal.empty();
    const Severity severity = isRefused                             ? Severity::Invalid
                              : setpoint.standing == Standing::Held ? Severity::Minor
                                                                    : Severity::None;
    entries.setpoint->set(setpoint.value, severity);
    showElements(entries.elementSetpoints, setpoint.value, severity);
    if (isRefused)
        entries.setpoint->complain(setpoint.refusal);
    // If the loop never starts, autosave must still find what it has restored. A cut text must not pass for whole.
    if (setpoint.standing == Standing::Restoring && (setpoint.wasUsed || !mayBeCut(setpoint.value.text)))
        showInUse(entries, setpoint.value, Severity::Invalid);
}

void ParameterPvs::publish(const Interval::Latest& latest) {
    const std::uint64_t generation = latest.generation;
    table_.setTaken(generation);
    for (const Manual& manual : manuals_)
        manual.driven->set(manual.block->isManualDriven() ? 1 : 0);
    const Directions& directions = loop_.program().directions();
    std::vector<std::uint32_t> states;
    for (const Directions::Lead& lead : directions.leads())
        states.push_back(latest.tick == 0 || latest.signals.empty() ? Directions::noState
                                                                    : lead.stateIn(latest.signals.data()));
    if (std::exchange(statesShown_, states) == states && generation == generationShown_ && generation != 0)
        return;
    const ParameterSet set = loop_.parameters().inUse(generation);
    for (const auto& [key, entries] : entries_) {
        const NodeValues& own = *set.nodes[key.first];
        if (own.generation <= generationShown_ && !entries.isSet)
            continue;
        showOwn(entries, own.values[key.second], Severity::None);
        const NodeValues& used = directions.variantOf(key.first, own, [&](std::size_t lead) { return states[lead]; });
        showReadbacks(entries, used.values[key.second], Severity::None);
    }
    generationShown_ = set.generation;
}

} // namespace rtloop
