#include "PvNames.h"

#include "Directions.h"
#include "ElementParameters.h"
#include "Interval.h"
#include "MeasurePvs.h"
#include "RecordNames.h"
#include "RestoreRules.h"
#include "Sequencing.h"

namespace rtloop {
namespace {

void addPvsOfEveryLoop(PvTable& table) {
    for (const std::string& name :
         split("Guardian GuardianWhy Trace Trace_RBV Trace:Why Trace:Verdict Trace:Worst Trace:Cause Trace:Late State "
               "Fault Enable_RBV Realtime RealtimeWhy Rate Cycles Missed Pending Wake:Margin Recent:Max Recent:Over "
               "Recent:Missed Recent:Window Enable Hold Apply ClearFault Tick Profile Profile_RBV Profile:Mean "
               "Profile:Max Profile:Slowest Profile:Count Reset",
               ' '))
        table.add(name, Pv::Type::Int32);
    for (const char* name : loopMeasureNames)
        MeasurePvs(table, name);
}

std::size_t elementPvsOf(const NodeEntry& entry, const ParameterSpec& parameter) {
    return isPerElement(entry, parameter) ? parameter.initial.array().size() : 0;
}

void addParameterPvs(PvTable& table, const NodeEntry& entry, const ParameterSpec& parameter, bool isSet) {
    const std::string name = pvNameOf(entry, parameter);
    table.addButton(name, [] {});
    if (parameter.isButton)
        return;
    const auto* const block = dynamic_cast<const ManuallyDriven*>(entry.node.get());
    if (block && block->manualValue() == parameter.parameter)
        table.add(name + ":Driven", Pv::Type::Int32);
    table.add(name + "_RBV", Pv::Type::Int32);
    const Spec::Type type = parameter.spec.type();
    if (type == Spec::Type::Text || type == Spec::Type::Array || type == Spec::Type::IndexList)
        table.add(name + "_SAV", Pv::Type::Array);
    if (isSet && type != Spec::Type::Text)
        table.add(name + ":Own_SAV", Pv::Type::Array);
    for (std::size_t element = 0; element < elementPvsOf(entry, parameter); ++element) {
        table.addButton(name + std::to_string(element), [] {});
        table.add(name + std::to_string(element) + "_RBV", Pv::Type::Float64);
    }
}

void addNodePvs(PvTable& table, const Program& program, std::size_t place, std::vector<SignalPv>& signals) {
    NodeEntry& entry = *program.nodes()[place];
    const Declaration& node = entry.declaration;
    for (const Declaration::MeasureSpec& measure : node.measures)
        if (!measure.name.empty())
            MeasurePvs(table, entry.name() + ":" + measure.name);
    if (entry.publish == Publish::None)
        return;
    for (const ParameterSpec& parameter : node.parameters)
        addParameterPvs(table, entry, parameter, program.directions().isSet(place, parameter.parameter->index()));
    for (const OutputSpec& output : node.outputs)
        forEachSignalPv(table, entry, output,
                        [&](const SignalPv& signal) { table.add(signals.emplace_back(signal).name, signal.type); });
    if (entry.block() || node.preparesOffline || dynamic_cast<LoopPart*>(entry.node.get()))
        entry.node->addPvs(table);
    if (dynamic_cast<const Sequencing*>(entry.node.get()))
        for (const char* name : {":Schedule", ":Schedule_RBV", ":ScheduleErrors"})
            table.add(entry.name() + name, Pv::Type::Text);
}

std::vector<std::string> namesIn(PvTable& table) {
    std::vector<std::string> names;
    for (const Pv& pv : table.entries())
        names.push_back(pv.name());
    return names;
}

void refuseTakenAliases(const std::vector<SignalPv>& signals, const std::vector<std::string>& names,
                        const std::string& prefix, Mistakes& mistakes) {
    const std::set<std::string> records(names.begin(), names.end());
    for (const SignalPv& signal : signals) {
        const std::string alias = signal.hasAlias ? signal.settings().names[signal.elements.first] : "";
        if (signal.hasAlias && alias != prefix + signal.name && alias.rfind(prefix, 0) == 0 &&
            records.count(alias.substr(prefix.size())) != 0)
            mistakes.attempt(signal.entry->name(), [&] {
                throw Error(signal.output->name + ".names: the loop has a record " + alias + " already");
            });
    }
}

bool hasSavedNumbers(const NodeEntries& nodes) {
    for (const auto& entry : nodes)
        for (const ParameterSpec& parameter : entry->declaration.parameters)
            if (!parameter.isButton && parameter.spec.type() != Spec::Type::Text)
                return true;
    return false;
}

} // namespace

std::string pvNameOf(const NodeEntry& entry, const ParameterSpec& parameter) {
    return entry.name() + ":" + joined(split(parameter.name, '.'), ":");
}

std::vector<std::string> pvsOfEveryLoop() {
    PvTable table;
    addPvsOfEveryLoop(table);
    return namesIn(table);
}

std::size_t fewestPvs(const NodeEntries& nodes) {
    std::size_t count = 0;
    for (const auto& entry : nodes) {
        if (entry->publish == Publish::None)
            continue;
        for (const ParameterSpec& parameter : entry->declaration.parameters)
            count += 1 + 2 * elementPvsOf(*entry, parameter);
        for (const OutputSpec& output : entry->declaration.outputs)
            count += std::min(output.output->size(), entry->publish == Publish::All ? SIZE_MAX : 1);
    }
    return count;
}

ListedPvs listPvs(Loop& loop, const std::string& prefix, Mistakes& mistakes) {
    std::vector<SignalPv> signals;
    PvTable table;
    std::size_t checked = 0;
    const auto requireNewNames = [&] {
        for (std::size_t index = checked; !prefix.empty() && index < table.entries().size(); ++index)
            requireRecordName(prefix + table.entries()[index].name());
    };
    addPvsOfEveryLoop(table);
    if (hasSavedNumbers(loop.nodes()))
        table.add("Script_SAV", Pv::Type::Array);
    if (!mistakes.attempt("", [&] { refuseTooManyRecords(fewestPvs(loop.nodes())); }))
        return {};
    // With a prefix that is far too long, every node would be blamed.
    const bool prefixFits = mistakes.attempt("", [&] { withContext("prefix", requireNewNames); });
    for (std::size_t node = 0; node < loop.nodes().size(); ++node) {
        mistakes.attempt(loop.nodes()[node]->name(), [&] {
            checked = table.entries().size();
            addNodePvs(table, loop.program(), node, signals);
            if (prefixFits)
                requireNewNames();
        });
    }
    for (const auto& entry : loop.nodes())
        for (const OutputSpec& output : entry->declaration.outputs)
            if (entry->publish != Publish::None && !namesOf(loop.program(), *entry, output).empty())
                table.add(entry->name() + ":" + output.name + ":Names", Pv::Type::Text);
    mistakes.attempt("", [&] { refuseTooManyRecords(prefix.empty() ? 0 : table.entries().size()); });
    ListedPvs listed{{}, addExtremePvs(table, signals, [](std::size_t, const auto&) {})};
    for (const Pv& pv : table.entries())
        (fitsARecord(prefix + pv.name()) ? listed.names : listed.leftOut.tooLong).push_back(pv.name());
    if (mistakes.empty() && !prefix.empty())
        refuseTakenAliases(signals, listed.names, prefix, mistakes);
    else
        listed.leftOut = {};
    return listed;
}

} // namespace rtloop
