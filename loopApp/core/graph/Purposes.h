// Second bases for blocks that serve people, and not the control law.
#pragma once

#include "Mistakes.h"
#include "NodeEntry.h"

namespace rtloop {

/// It adds test signals, for a command that measures the loop.
class Exciting {
protected:
    ~Exciting() = default;
};

/// An operator switches actuators off with it, and counts on their staying where they are.
class SwitchingOff {
protected:
    ~SwitchingOff() = default;
};

/// Its results are worth having as PVs, though no node reads them.
class ForDisplay {
protected:
    ~ForDisplay() = default;
};

void refuseTonesBehindSwitchOff(const NodeEntries& nodes, std::size_t signalCount, Mistakes& mistakes);

} // namespace rtloop
