// For messages about a queue's name that a user has typed.
#pragma once

#include <string>
#include <vector>

#include "mcoreQueue.h"

namespace mcore {

std::vector<std::string> queueNames();

/// Throws std::runtime_error, with the nearest name, if there is none.
mcoreQueueId requireQueue(const std::string& name);

} // namespace mcore
