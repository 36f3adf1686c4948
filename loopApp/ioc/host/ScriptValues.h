#pragma once

#include <set>

#include <rtloop/pv/PvTable.h>

#include "Loop.h"

namespace rtloop {

/// Has autosave keep what the script's values were, so that a parameter which no client has changed follows an edit
/// of the script. One PV holds a checksum for each parameter, which spares each a third record.
class ScriptValues {
public:
    ScriptValues(PvTable& table, const Loop& loop);
    ScriptValues(const ScriptValues&) = delete;
    ScriptValues& operator=(const ScriptValues&) = delete;

    /// Once autosave has restored: if the saved value was only the script's, puts the present script's in its place.
    void follow(std::size_t node, std::size_t parameter, Restoration::Saved& saved) const;

private:
    const Loop& loop_;
    /// Of the script with which the values were saved.
    std::set<double> savedChecksums_;
};

} // namespace rtloop
