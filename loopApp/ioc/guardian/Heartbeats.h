#pragma once

#include "Program.h"

namespace rtloop {

/// For each element of the program's signals: whether it is a heartbeat, or is worked out from heartbeats alone.
std::vector<bool> findHeartbeats(const Program& program);

} // namespace rtloop
