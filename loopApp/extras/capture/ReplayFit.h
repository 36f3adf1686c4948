#pragma once

#include "LoopShape.h"

namespace rtloop {

/// Matches a recording's nodes with a loop's by name, and returns the loop's index of each.
/// A capture block has no match, and nor has a device without outputs that the loop leaves out.
/// `retuned` names the nodes whose options may differ. Throws Error with the first thing that does not fit.
std::vector<std::optional<std::size_t>> fitRecording(const Recording& recording, Loop& loop, const LoopShape& shape,
                                                     const std::vector<bool>& retuned);

} // namespace rtloop
