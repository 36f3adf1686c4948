#pragma once

#include <atomic>

#include "Recording.h"

namespace rtloop {

/// Carries slots of equal length from the loop thread to one reader. Neither waits: a full queue takes nothing.
class SlotQueue {
public:
    SlotQueue(std::size_t slots, std::size_t slotWords)
        : words_((slots + 1) * slotWords), slots_(slots + 1), slotWords_(slotWords) {}

    /// The slot to fill, or null if the queue is full.
    Word* draftFromRt() noexcept {
        const std::size_t head = head_.load(std::memory_order_relaxed);
        return after(head) == tail_.load(std::memory_order_acquire) ? nullptr : &words_[head * slotWords_];
    }
    void pushFromRt() noexcept { head_.store(after(head_.load(std::memory_order_relaxed)), std::memory_order_release); }

    std::size_t size() const noexcept {
        return (head_.load(std::memory_order_acquire) + slots_ - tail_.load(std::memory_order_relaxed)) % slots_;
    }
    /// These need a slot to be there.
    const Word* front() const noexcept { return &words_[tail_.load(std::memory_order_relaxed) * slotWords_]; }
    void pop() noexcept { tail_.store(after(tail_.load(std::memory_order_relaxed)), std::memory_order_release); }

    std::size_t slotWords() const noexcept { return slotWords_; }

private:
    std::size_t after(std::size_t slot) const noexcept { return slot + 1 == slots_ ? 0 : slot + 1; }

    Words words_;
    std::size_t slots_;
    std::size_t slotWords_;
    alignas(cacheLine) std::atomic<std::size_t> head_{0};
    alignas(cacheLine) std::atomic<std::size_t> tail_{0};
};

} // namespace rtloop
