#pragma once

#include <atomic>

#include <rtloop/rt/Clock.h>

namespace rtloop {

/// Lets a real-time thread add to one of two buffers while a collector empties the other.
/// The real-time side only loads and stores, so it is wait-free on every processor, and nothing is dropped
/// however late the collector comes. The collector needs no further cycle to get the last one's data.
template <typename Buffer>
class Handover {
public:
    explicit Handover(const Buffer& empty) : sides_{{empty}, {empty}} {}

    template <typename Write>
    void writeFromRt(Write write) noexcept {
        const unsigned entered = writes_.load(std::memory_order_relaxed) + 1;
        writes_.store(entered); // sequentially consistent: it must be seen before the side is chosen
        write(sides_[active_.load()].buffer);
        writes_.store(entered + 1, std::memory_order_release);
    }

    /// Returns the buffer that the writer has left, which is the caller's until its next call.
    /// Returns null if a write to it is still under way: call again later. One collector at a time.
    Buffer* collectFromNonRt() noexcept {
        if (!swapped_) {
            active_.store(1 - active_.load(std::memory_order_relaxed));
            writesAtSwap_ = writes_.load();
            swapped_ = true;
        }
        if (writesAtSwap_ % 2 == 1 && writes_.load(std::memory_order_acquire) == writesAtSwap_)
            return nullptr;
        swapped_ = false;
        return &sides_[1 - active_.load(std::memory_order_relaxed)].buffer;
    }

private:
    struct alignas(cacheLine) Side {
        Buffer buffer;
    };

    Side sides_[2];
    alignas(cacheLine) std::atomic<unsigned> writes_{0}; // odd during a write
    std::atomic<unsigned> active_{0};
    alignas(cacheLine) unsigned writesAtSwap_ = 0;
    bool swapped_ = false;
};

} // namespace rtloop
