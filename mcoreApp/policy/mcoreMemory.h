// Locking the process's memory, in a way that does not grow with the host's cores or with clients' threads.
#pragma once

#include <cstdint>
#include <string>

namespace mcore {

/// Locks present and future memory, if the limit leaves room to grow. Returns why it could not, or an empty string.
std::string lockMemory();

/// What the kernel reports, whoever locked or unlocked it.
bool memoryIsLocked();

/// Call it once, before iocInit. It holds whoever locks the memory, Base included.
void keepClientStacksUnlocked();

/// Memory that its owner may allocate later. While this lives, lockMemory() wants room for it.
class ExpectedMemory {
public:
    explicit ExpectedMemory(std::uint64_t bytes);
    ~ExpectedMemory();
    ExpectedMemory(const ExpectedMemory&) = delete;
    ExpectedMemory& operator=(const ExpectedMemory&) = delete;

private:
    std::uint64_t bytes_;
};

} // namespace mcore
