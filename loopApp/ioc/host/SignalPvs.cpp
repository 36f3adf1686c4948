#include "SignalPvs.h"

#include <cstring>
#include <numeric>
#include <set>
#include <utility>

#include "Sequencing.h"

namespace rtloop {
namespace {

using Shows = RecordSettings::Shows;

const Device* deviceWritten(Loop& loop, const NodeEntry& entry, const OutputSpec& output) {
    for (const Actuators* group : entry.declaration.actuators)
        for (const Device& device : loop.runner().devices())
            if (group->name() == output.name && &device.io() == entry.node.get())
                return &device;
    return nullptr;
}

/// Those of signalChoice.template. Empty unless the signal's values have names, and an enum has room for them.
PvTable::Macros choicesOf(const NodeEntry& entry, const OutputSpec& output) {
    constexpr std::size_t mostChoices = 16;
    const auto* const sequence = dynamic_cast<const Sequencing*>(entry.node.get());
    const std::vector<std::string>* const names = sequence ? sequence->namesOfValues(*output.output) : nullptr;
    PvTable::Macros macros;
    for (std::size_t index = 0; names && names->size() <= mostChoices && index < names->size(); ++index)
        macros["CHOICE" + std::to_string(index)] = (*names)[index];
    return macros;
}

bool areFinite(const double* first, const double* last) {
    return std::all_of(first, last, [](double value) { return std::isfinite(value); });
}

void show(Pv& pv, const double* first, const double* last, Severity severity, EventStamp stamp) {
    pv.setStamped(pv.type() == Pv::Type::Array ? Value::of(std::vector(first, last)) : Value::of(*first), severity,
                  stamp);
}

} // namespace

SignalPvs::SignalPvs(PvTable& table, Loop& loop, RecordSettings& settings, RecordSettings& optionalSettings)
    : table_(table), loop_(loop), settings_(settings), optionalSettings_(optionalSettings) {
    for (const auto& entry : loop.nodes())
        if (const auto* const stamping = dynamic_cast<const Stamping*>(entry->node.get()))
            stamping_ = stamping;
}

PvTable::Macros SignalPvs::macrosFor(const Shown& signal) const {
    return {{"NAME", signal.plan.name},
            {"DESC", signal.plan.output->help},
            {"EGU", loop_.program().labels().unitAt(signal.offset, signal.plan.elements.count)},
            {"NELM", std::to_string(signal.plan.elements.count)}};
}

/// A replay has none, since no client must take it for the machine.
std::string SignalPvs::aliasOf(const SignalPv& plan) const {
    return plan.hasAlias && !loop_.isReplay() ? plan.settings().names[plan.elements.first] : "";
}

void SignalPvs::add(const NodeEntry& entry, const OutputSpec& output) {
    const Device* const writtenTo = deviceWritten(loop_, entry, output);
    const PvTable::Macros choices = choicesOf(entry, output);
    forEachSignalPv(table_, entry, output, [&](const SignalPv& plan) {
        Pv& pv = table_.add(plan.name, choices.empty() ? plan.type : Pv::Type::Int32);
        PvTable::Macros macros = macrosFor(
            signals_.emplace_back(Shown{plan, &pv, output.output->offset() + plan.elements.first, writtenTo}));
        macros.insert(choices.begin(), choices.end());
        table_.addTemplate(!choices.empty()               ? "signalChoice.template"
                           : plan.type == Pv::Type::Array ? "signalVector.template"
                                                          : "signal.template",
                           macros);
        settings_.add(pv, Shows::Value, plan.settings(), plan.element());
        if (const std::string alias = aliasOf(plan); !alias.empty())
            settings_.addAlias(pv, alias);
    });
    addNames(entry, output);
}

void SignalPvs::addNames(const NodeEntry& entry, const OutputSpec& output) {
    const std::string names = namesOf(loop_.program(), entry, output), signal = entry.name() + ":" + output.name;
    if (names.empty())
        return;
    Pv& pv = table_.add(signal + ":Names", Pv::Type::Text);
    pv.setText(names);
    table_.addTemplate("names.template", {{"NAME", signal}, {"NELM", std::to_string(names.size() + 1)}}, {&pv});
    optionalSettings_.addField(pv, "INP", "{const:\"" + names + "\"}");
}

LeftOutPvs SignalPvs::addExtremes() {
    std::vector<SignalPv> plans;
    plans.reserve(signals_.size());
    for (const Shown& signal : signals_)
        plans.push_back(signal.plan);
    return addExtremePvs(table_, plans, [this](std::size_t index, const std::array<Pv*, 3>& pvs) {
        Shown& signal = signals_[index];
        signal.extremes = pvs;
        table_.addTemplate(signal.plan.type == Pv::Type::Array ? "extremesVector.template" : "extremes.template",
                           macrosFor(signal), {pvs.begin(), pvs.end()});
        for (const auto& [pv, shows] :
             {std::pair(pvs[0], Shows::Lowest), {pvs[1], Shows::Highest}, {pvs[2], Shows::Rms}})
            optionalSettings_.add(*pv, shows, signal.plan.settings(), signal.plan.element());
        for (const Pv* const pv : pvs)
            if (const std::string alias = aliasOf(signal.plan); !alias.empty())
                optionalSettings_.offerAlias(*pv, alias + pv->name().substr(signal.plan.name.size()));
    });
}

Severity SignalPvs::statusOf(const Shown& signal, const double* values) {
    const double* const last = values + signal.plan.elements.count;
    if (!signal.wasValid || (signal.marks & Mark::unready) || !areFinite(values, last))
        return Severity::Invalid;
    if (signal.marks & (Mark::rail | Mark::stale))
        return Severity::Major;
    const bool isSet = std::any_of(values, last, [](double value) { return value != 0; });
    return std::max(isSet ? signal.plan.output->alarm : Severity::None,
                    signal.marks & Mark::limited ? Severity::Minor : Severity::None);
}

void SignalPvs::publishValue(const Shown& signal, const std::vector<double>& signals) const {
    const double* const first = signals.data() + signal.offset;
    const Severity ofLimits =
        signal.plan.type == Pv::Type::Array ? signal.plan.settings().alarmOf(first) : Severity::None;
    show(*signal.pv, first, first + signal.plan.elements.count, std::max(statusOf(signal, first), ofLimits), stamp_);
}

void SignalPvs::publish(const Interval::Latest& latest, bool fresh) {
    // While the loop hangs, the watchdog writes the outputs.
    std::vector<double> signals = latest.signals;
    std::set<const Device*> rescued;
    for (const Device& device : loop_.runner().devices())
        if (loop_.supervisor().showRescuedOutputs(device, signals))
            rescued.insert(&device);
    stamp_ = stamping_ && fresh ? stamping_->stampOf(signals.data()) : EventStamp{};
    isFresh_ = fresh;
    for (Shown& signal : signals_) {
        const std::size_t width = signal.plan.elements.count;
        const bool isRescued = rescued.count(signal.writtenTo) != 0;
        const bool valid = isRescued || (fresh && (!signal.writtenTo || signal.writtenTo->tookLastWrite()));
        const Marks* const first = latest.marks.data() + signal.offset;
        const Marks marks =
            latest.anyMarked && !isRescued ? std::accumulate(first, first + width, Marks{0}, std::bit_or<>()) : 0;
        const bool hasNewStatus = std::exchange(signal.marks, marks) != marks;
        if (std::exchange(signal.wasValid, valid) != valid || hasNewStatus || valuesShown_.empty() ||
            std::memcmp(&signals[signal.offset], &valuesShown_[signal.offset], width * sizeof(double)) != 0)
            publishValue(signal, signals);
    }
    valuesShown_ = std::move(signals);
}

void SignalPvs::publish(const Extremes& extremes) {
    std::vector<double> lows, highs, rms;
    for (const Shown& signal : signals_) {
        if (!signal.extremes[0])
            continue;
        const bool isValid = isFresh_ && signal.wasValid;
        // A slow loop keeps those of its last cycle.
        if (extremes.cycles() == 0) {
            for (Pv* const pv : signal.extremes)
                if (!isValid)
                    pv->set(pv->read().value, Severity::Invalid);
            continue;
        }
        const std::size_t width = signal.plan.elements.count;
        for (std::vector<double>* each : {&lows, &highs, &rms})
            each->resize(width);
        for (std::size_t index = 0; index < width; ++index) {
            lows[index] = extremes.lowestAt(signal.offset + index);
            highs[index] = extremes.highestAt(signal.offset + index);
            rms[index] = extremes.rmsAt(signal.offset + index);
        }
        // The rms is NaN after any NaN, and is not 0 after any cycle in which a flag was set.
        const Severity severity = isValid ? statusOf(signal, rms.data()) : Severity::Invalid;
        const auto showAll = [&](Pv* pv, const std::vector<double>& values, Severity ofLimits) {
            show(*pv, values.data(), values.data() + width, std::max(severity, ofLimits), stamp_);
        };
        const bool isVector = signal.plan.type == Pv::Type::Array;
        showAll(signal.extremes[0], lows, isVector ? signal.plan.settings().lowAlarmOf(lows.data()) : Severity::None);
        showAll(signal.extremes[1], highs,
                isVector ? signal.plan.settings().highAlarmOf(highs.data()) : Severity::None);
        showAll(signal.extremes[2], rms, Severity::None);
    }
}

} // namespace rtloop
