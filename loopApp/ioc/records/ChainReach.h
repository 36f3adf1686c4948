#pragma once

#include <vector>

struct dbCommon;

namespace rtloop {

/// `records`, and every record that their database links process in the same thread, directly or not.
std::vector<dbCommon*> processedAfter(std::vector<dbCommon*> records);

} // namespace rtloop
