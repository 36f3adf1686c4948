// Locking the process's memory, in a way that does not grow with the host's cores or with its clients.
#pragma once

#include <string>

namespace mcore {

/// Locks present memory, and future memory until clients have filled the room to grow. Returns why it could not,
/// such as a limit that lacks that room, or an empty string.
std::string lockMemory();

/// What the kernel reports, whoever locked or unlocked it.
bool memoryIsLocked();

/// Call it often, since a client may ask for large arrays long after it has connected. It looks once a second.
void keepLockedMemoryBounded();

/// Call it once, before iocInit. It holds whoever locks the memory, Base included.
void keepClientStacksUnlocked();

} // namespace mcore
