// Which PVs a signal gets.
#pragma once

#include "Program.h"

namespace rtloop {

struct SignalPv {
    const ItemSettings& settings() const { return entry->pvSettings.of(*output); }
    /// Empty for a whole vector.
    std::optional<std::size_t> element() const {
        return type == Pv::Type::Array ? std::nullopt : std::optional(elements.first);
    }

    const NodeEntry* entry;
    const OutputSpec* output;
    std::string name;
    Pv::Type type;
    Slice elements;
    /// The facility's name for its element is a name of its record.
    bool hasAlias;
};

/// Calls `add` for each PV that shows a signal's value. The node's parameters must be in the table.
void forEachSignalPv(PvTable& table, const NodeEntry& entry, const OutputSpec& output,
                     const std::function<void(const SignalPv&)>& add);

/// The value of its Names PV, or empty if it has none.
std::string namesOf(const Program& program, const NodeEntry& entry, const OutputSpec& output);

/// PVs that a loop can do without, by why it has to. The names are those after the prefix.
struct LeftOutPvs {
    /// A line for each reason, with the node of its first PV.
    std::vector<std::pair<std::string, std::string>> warnings(const std::string& prefix) const;

    std::vector<std::string> tooMany, tooLong, taken;
};

/// Adds Min, Max and Rms for as many of these signals as the table has room for, and calls `added` with each one's
/// place.
LeftOutPvs addExtremePvs(PvTable& table, const std::vector<SignalPv>& signals,
                         const std::function<void(std::size_t, const std::array<Pv*, 3>&)>& added);

} // namespace rtloop
