// The PVs that an IOC gives a loop, as far as their names go. A test compares them with an IOC's own.
#pragma once

#include "Loop.h"
#include "SignalPvNames.h"

namespace rtloop {

struct ListedPvs {
    /// After the prefix.
    std::vector<std::string> names;
    LeftOutPvs leftOut;
};

/// Those of an offline loop. What an IOC would refuse goes to `mistakes`.
ListedPvs listPvs(Loop& loop, const std::string& prefix, Mistakes& mistakes);

/// The PVs that a loop has whatever its nodes.
std::vector<std::string> pvsOfEveryLoop();

/// "seq:Pulse:after" for the parameter Pulse.after of the node seq.
std::string pvNameOf(const NodeEntry& entry, const ParameterSpec& parameter);

/// Quick to count, so that a loop with far too many is refused before they are made.
std::size_t fewestPvs(const NodeEntries& nodes);

} // namespace rtloop
