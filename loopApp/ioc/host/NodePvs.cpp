#include "NodePvs.h"

#include <cstring>
#include <numeric>
#include <utility>

#include <rtloop/options/Numbers.h>

#include "RecordLoader.h"

namespace rtloop {
namespace {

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

PvTable::Macros macrosFor(const std::string& name, const ParameterSpec& parameter) {
    const Spec& spec = parameter.spec;
    PvTable::Macros macros{{"NAME", name}, {"DESC", parameter.help}, {"EGU", spec.unitName()}};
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

const Device* deviceWritten(Loop& loop, const NodeEntry& entry, const OutputSpec& output) {
    for (const Actuators* group : entry.declaration.actuators)
        for (const Device& device : loop.runner().devices())
            if (group->name() == output.name && &device.io() == entry.node.get())
                return &device;
    return nullptr;
}

std::size_t fewestPvs(Loop& loop) {
    std::size_t count = 0;
    for (const auto& entry : loop.nodes()) {
        if (entry->publish == Publish::None)
            continue;
        count += entry->declaration.parameters.size();
        for (const OutputSpec& output : entry->declaration.outputs)
            count += std::min(output.output->size(), entry->publish == Publish::All ? SIZE_MAX : 1);
    }
    return count;
}

} // namespace

NodePvs::NodePvs(PvTable& table, Loop& loop) : table_(table), loop_(loop) {
    // Before they exist, since asyn would hold up iocInit for minutes with those of a loop that never starts.
    refuseTooManyRecords(fewestPvs(loop));
    for (std::size_t node = 0; node < loop.nodes().size(); ++node) {
        const NodeEntry& entry = *loop.nodes()[node];
        if (entry.publish == Publish::None)
            continue;
        for (const ParameterSpec& parameter : entry.declaration.parameters)
            addParameter(node, parameter);
        for (const OutputSpec& output : entry.declaration.outputs)
            addSignal(entry, output);
        entry.node->addPvs(table);
    }
}

void NodePvs::addParameter(std::size_t node, const ParameterSpec& parameter) {
    const std::string name = loop_.nodes()[node]->name() + ":" + parameter.name;
    const std::size_t index = parameter.parameter->index();
    ParameterStore& store = loop_.parameters();
    if (parameter.isButton) {
        table_.addButton(name, [&store, node, index] { store.press(node, index); });
        table_.addTemplate("button.template", {{"NAME", name}, {"DESC", parameter.help}});
        return;
    }
    const RecordKind record = recordFor(parameter.spec.type());
    table_.add(name, record.type, [&store, node, index](const Value& value) { store.write(node, index, value); })
        .set(parameter.initial);
    readbacks_.push_back({&table_.add(name + "_RBV", record.type), node, index});
    table_.addTemplate(record.file, macrosFor(name, parameter));
}

void NodePvs::addSignal(const NodeEntry& entry, const OutputSpec& output) {
    const std::size_t offset = output.output->offset();
    const std::size_t width = output.output->size();
    const Device* const writtenTo = deviceWritten(loop_, entry, output);
    const auto add = [&](const std::string& suffix, Pv::Type type, std::size_t first, std::size_t count) {
        const std::string name = entry.name() + ":" + output.name + suffix;
        // An output that is given a number has its parameter's PVs under this name.
        if (const Pv* other = table_.find(name); other && other->writable())
            return;
        signals_.push_back({&table_.add(name, type), offset + first, count, output.alarm, writtenTo});
        const bool oneUnit =
            count == 1 || std::equal(output.units.begin() + 1, output.units.end(), output.units.begin());
        table_.addTemplate(type == Pv::Type::Array ? "signalVector.template" : "signal.template",
                           {{"NAME", name},
                            {"DESC", output.help},
                            {"EGU", oneUnit ? output.unitOf(first) : ""},
                            {"NELM", std::to_string(count)}});
    };
    if (width == 0)
        return;
    const bool isVector = output.isVector || width > 1;
    add("", isVector ? Pv::Type::Array : Pv::Type::Float64, 0, width);
    for (std::size_t element = 0; isVector && entry.publish == Publish::All && element < width; ++element)
        add(std::to_string(element), Pv::Type::Float64, element, 1);
}

void NodePvs::publishReadbacks(std::uint64_t generation) {
    const ParameterSet set = loop_.parameters().inUse(generation);
    for (const Readback& readback : readbacks_)
        if (const NodeValues& node = *set.nodes[readback.node]; node.generation > generationShown_)
            readback.pv->set(node.values[readback.parameter]);
    generationShown_ = set.generation;
}

void NodePvs::publishSignal(const SignalPv& signal, const Interval::Latest& latest, bool valid) {
    const double* const first = latest.signals.data() + signal.offset;
    const double* const last = first + signal.width;
    Severity severity =
        std::any_of(first, last, [](double value) { return value != 0; }) ? signal.whenSet : Severity::None;
    if (signal.marks & Mark::limited)
        severity = std::max(severity, Severity::Minor);
    if (signal.marks & (Mark::rail | Mark::stale))
        severity = Severity::Major;
    if (!valid || (signal.marks & Mark::unready) ||
        !std::all_of(first, last, [](double value) { return std::isfinite(value); }))
        severity = Severity::Invalid;
    if (signal.pv->type() == Pv::Type::Array)
        signal.pv->setArray({first, last}, severity);
    else
        signal.pv->set(*first, severity);
}

void NodePvs::publish(const Interval::Latest& latest, bool fresh) {
    if (latest.generation != generationShown_ || generationShown_ == 0)
        publishReadbacks(latest.generation);
    if (latest.signals.empty())
        return;
    for (SignalPv& signal : signals_) {
        const bool valid = fresh && (!signal.writtenTo || signal.writtenTo->tookLastWrite());
        const Marks* const first = latest.marks.data() + signal.offset;
        const Marks marks =
            latest.anyMarked ? std::accumulate(first, first + signal.width, Marks{0}, std::bit_or<>()) : 0;
        const bool hasNewStatus = std::exchange(signal.marks, marks) != marks;
        if (std::exchange(signal.wasValid, valid) != valid || hasNewStatus || signalsShown_.empty() ||
            std::memcmp(&latest.signals[signal.offset], &signalsShown_[signal.offset], signal.width * sizeof(double)) !=
                0)
            publishSignal(signal, latest, valid);
    }
    signalsShown_ = latest.signals;
    for (const auto& entry : loop_.nodes())
        if (entry->publish != Publish::None)
            entry->node->publish({latest.signals.data(), fresh});
}

} // namespace rtloop
