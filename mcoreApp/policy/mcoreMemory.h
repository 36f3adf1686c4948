// Locking the process's memory, in a way that does not grow with the host's cores or with clients' threads.
#pragma once

#include <string>

namespace mcore {

/// Locks present and future memory, if the limit leaves room to grow. Returns why it could not, or an empty string.
std::string lockMemory();

/// What the kernel reports, whoever locked or unlocked it.
bool memoryIsLocked();

/// Call it once, before iocInit. It holds whoever locks the memory, Base included.
void keepClientStacksUnlocked();

} // namespace mcore
