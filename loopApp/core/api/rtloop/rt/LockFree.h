// Refuses a processor on which an atomic could take a lock, and so make a real-time thread wait for another.
#pragma once

#include <atomic>
#include <cstdint>

namespace rtloop {

template <typename... Values>
constexpr bool areLockFree = (std::atomic<Values>::is_always_lock_free && ...);

// Every atomic of ours has one of these widths. A wider one would not link, since nothing links libatomic.
static_assert(areLockFree<bool, std::uint16_t, std::uint32_t, std::uint64_t, void*>,
              "rtloop cannot be wait-free on this processor: it needs lock-free atomics of 8 to 64 bits. "
              "On 32-bit ARM, build for ARMv7 or later, as with -march=armv7-a+fp.");

} // namespace rtloop
