#pragma once

#include <rtloop/engine/LoopOptions.h>

namespace rtloop {

/// The CPU that the options name, or -1. Throws Error if no thread can be pinned there.
int chosenCpu(const LoopOptions& options);

} // namespace rtloop
