#pragma once

#include "Board.h"

namespace rtloop {

/// The shortest time from one conversion of a scan to the next in which a multiplexed input settles. `converterTime`
/// is the board's shortest for a single channel, and `ranges` has the board's range for each channel of the scan.
Nanos settlingTime(Nanos converterTime, const std::vector<Span>& ranges);

} // namespace rtloop
