#include "SignalPvNames.h"

#include <rtloop/engine/Channels.h>

#include "RecordNames.h"

namespace rtloop {
namespace {

bool isAnElement(const SignalPv& signal) {
    return signal.elements.count < signal.output->output->size();
}

/// Three more records for each element of a wide vector would slow every update, and its waveforms say the same.
bool hasExtremes(const SignalPv& signal) {
    constexpr std::size_t widestOfADevice = 128, widestOfABlock = 16;
    return !isAnElement(signal) ||
           signal.output->output->size() <= (signal.entry->io() ? widestOfADevice : widestOfABlock);
}

} // namespace

void forEachSignalPv(PvTable& table, const NodeEntry& entry, const OutputSpec& output,
                     const std::function<void(const SignalPv&)>& add) {
    const std::size_t width = output.output->size();
    if (width == 0)
        return;
    const auto& groups = entry.declaration.actuators;
    const bool isWritten =
        std::any_of(groups.begin(), groups.end(), [&](const Actuators* each) { return each->name() == output.name; });
    const auto offer = [&](const std::string& suffix, Pv::Type type, Slice elements, bool isWanted, bool hasAlias) {
        const std::string name = entry.name() + ":" + output.name + suffix;
        // An output that is given a number has its parameter's PVs under this name.
        const Pv* const other = table.find(name);
        const bool isTaken = other && other->writable();
        if (isTaken && isWritten)
            add({&entry, &output, name + "_OUT", elements.count > 1 ? Pv::Type::Array : Pv::Type::Float64, elements,
                 hasAlias});
        else if (!isTaken && (isWanted || hasAlias))
            add({&entry, &output, name, type, elements, hasAlias});
    };
    const ItemSettings& settings = entry.pvSettings.of(output);
    const bool isVector = output.isVector || width > 1;
    offer("", isVector ? Pv::Type::Array : Pv::Type::Float64, {0, width}, true, !isVector && settings.hasName(0));
    const bool wantsElements = isVector && entry.publish == Publish::All;
    for (std::size_t index = 0; (isWritten || wantsElements || !settings.names.empty()) && index < width; ++index)
        offer(std::to_string(index), Pv::Type::Float64, {index, 1}, wantsElements, isVector && settings.hasName(index));
}

std::string namesOf(const Program& program, const NodeEntry& entry, const OutputSpec& output) {
    const Output& signal = *output.output;
    if (signal.size() == 1 && !output.isVector && !entry.pvSettings.of(output).hasName(0))
        return "";
    std::string names;
    for (std::size_t index = 0; index < signal.size(); ++index)
        names += (index == 0 ? "" : ",") + program.labels().nameAt(signal.offset() + index);
    return names.size() < signal.size() ? "" : names;
}

std::vector<std::pair<std::string, std::string>> LeftOutPvs::warnings(const std::string& prefix) const {
    std::vector<std::pair<std::string, std::string>> lines;
    const auto add = [&](const std::vector<std::string>& names, const std::string& why) {
        if (names.empty())
            return;
        const std::string others =
            names.size() == 1 ? " is" : " and " + std::to_string(names.size() - 1) + " more PVs are";
        lines.emplace_back(names.front().substr(0, names.front().find(':')),
                           prefix + names.front() + others + " left out, since " + why);
    };
    add(tooMany, "a loop can have " + std::to_string(mostRecords) + " records: give wide nodes publish=vector");
    add(tooLong, "a record's name can have " + std::to_string(longestRecordName) +
                     " characters: shorten the prefix or the node's name");
    add(taken, "other records have such names");
    return lines;
}

LeftOutPvs addExtremePvs(PvTable& table, const std::vector<SignalPv>& signals,
                         const std::function<void(std::size_t, const std::array<Pv*, 3>&)>& added) {
    LeftOutPvs leftOut;
    for (const bool ofElements : {false, true}) {
        for (std::size_t index = 0; index < signals.size(); ++index) {
            const SignalPv& signal = signals[index];
            if (isAnElement(signal) != ofElements || !hasExtremes(signal))
                continue;
            const std::array names{signal.name + ":Min", signal.name + ":Max", signal.name + ":Rms"};
            const bool isTaken =
                std::any_of(names.begin(), names.end(), [&](const auto& name) { return table.find(name); });
            if (isTaken || table.entries().size() + names.size() > mostRecords) {
                std::copy(names.begin(), names.end(), std::back_inserter(isTaken ? leftOut.taken : leftOut.tooMany));
                continue;
            }
            added(index, {&table.add(names[0], signal.type), &table.add(names[1], signal.type),
                          &table.add(names[2], signal.type)});
        }
    }
    return leftOut;
}

} // namespace rtloop
