#pragma once

#include "HostedLoop.h"

namespace rtloop {

/// The state and timing as last published. Level 1 adds the nodes and their wiring, level 2 every signal.
std::string describeLoop(HostedLoop& loop, int level);

} // namespace rtloop
