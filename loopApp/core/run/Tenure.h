#pragma once

#include <atomic>

namespace rtloop {

/// Lets an ordinary thread take something from the loop thread, without that thread's help and at almost no cost to it.
///
/// The loop thread calls enter(), then loads a flag that tells it to keep off, and ends with leave(). The taker sets
/// that flag, calls announceFromNonRt(), and waits for hasLeftFromNonRt(). One of them sees the other's store only if
/// both have a fence between store and load. The taker supplies both, through membarrier(2).
class Tenure {
public:
    /// Set-up, once for the process. It may take some milliseconds.
    static void prepare() noexcept;

    void enter() noexcept {
        isInside_.store(true, std::memory_order_relaxed);
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }

    void leave() noexcept {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        isInside_.store(false, leaving);
    }

    static void announceFromNonRt() noexcept { fenceEveryThread(); }

    /// If so, all that the loop thread did inside can be seen.
    bool hasLeftFromNonRt() const noexcept {
        if (isInside())
            return false;
        fenceEveryThread();
        return true;
    }

    bool isInside() const noexcept { return isInside_.load(std::memory_order_acquire); }

private:
    static void fenceEveryThread() noexcept;

    // ThreadSanitizer does not know what membarrier does.
#ifdef __SANITIZE_THREAD__
    static constexpr auto leaving = std::memory_order_release;
#else
    static constexpr auto leaving = std::memory_order_relaxed;
#endif

    std::atomic<bool> isInside_{false};
};

} // namespace rtloop
