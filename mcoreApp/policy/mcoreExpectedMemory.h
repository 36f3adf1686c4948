#pragma once

#include <atomic>
#include <cstdint>

namespace mcore {

/// Memory that its owner may allocate later. While this lives, lockMemory() wants room for it. It needs no library,
/// so that code which is also built without Base can use it.
class ExpectedMemory {
public:
    explicit ExpectedMemory(std::uint64_t bytes) : bytes_(bytes) { bytesOfAll += bytes_; }
    ~ExpectedMemory() { bytesOfAll -= bytes_; }
    ExpectedMemory(const ExpectedMemory&) = delete;
    ExpectedMemory& operator=(const ExpectedMemory&) = delete;

    static std::uint64_t total() { return bytesOfAll; }

private:
    static inline std::atomic<std::uint64_t> bytesOfAll{0};

    std::uint64_t bytes_;
};

} // namespace mcore
