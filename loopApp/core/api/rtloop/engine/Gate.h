#pragma once

#include <atomic>
#include <memory>

#include <rtloop/rt/FixedText.h>
#include <rtloop/rt/Likely.h>

namespace rtloop {

/// Decides whether a loop may drive its outputs, and latches the first cause of a fault.
class Gate {
public:
    bool isOpen() const noexcept {
        return RTLOOP_USUALLY(enabled_.load(std::memory_order_acquire)) && RTLOOP_USUALLY(!faulted());
    }
    bool faulted() const noexcept { return latch_.load(std::memory_order_acquire) != Latch::Clear; }
    unsigned timesCleared() const noexcept { return timesCleared_.load(std::memory_order_acquire); }

    /// Any thread may trip it, the loop's too. Kept out of line, so that the cycle's code stays in few cache lines.
    template <typename... Parts>
    [[gnu::cold, gnu::noinline]] void trip(const Parts&... cause) noexcept {
        Latch clear = Latch::Clear;
        if (faulted() || !latch_.compare_exchange_strong(clear, Latch::Writing))
            return;
        cause_->assign(cause...);
        latch_.store(Latch::Set, std::memory_order_release);
    }

    /// For a guardian, which shares this object but not the text of its cause. Returns whether the gate was open.
    bool tripFromOutside() noexcept {
        Latch clear = Latch::Clear;
        return latch_.compare_exchange_strong(clear, Latch::Unexplained) && enabled_.load();
    }

    /// Gives such a trip its cause, if there has been one.
    template <typename... Parts>
    void explain(const Parts&... cause) noexcept {
        Latch unexplained = Latch::Unexplained;
        if (!latch_.compare_exchange_strong(unexplained, Latch::Writing))
            return;
        cause_->assign(cause...);
        latch_.store(Latch::Set, std::memory_order_release);
    }

    // The rest is for the Supervisor, under its lock.

    void setEnabled(bool enabled) noexcept { enabled_.store(enabled); }

    /// Empty without a fault, and in the moment in which one is being written.
    std::string_view cause() const noexcept {
        return latch_.load() == Latch::Set ? cause_->view() : std::string_view();
    }

    /// Leaves the loop disabled. A fault that is only now being written stays.
    void clear() noexcept {
        if (latch_.load() != Latch::Set)
            return;
        enabled_.store(false);
        timesCleared_.fetch_add(1);
        latch_.store(Latch::Clear);
    }

private:
    enum class Latch { Clear, Unexplained, Writing, Set };

    std::atomic<Latch> latch_{Latch::Clear};
    std::atomic<bool> enabled_{false};
    std::atomic<unsigned> timesCleared_{0};
    /// Kept apart, so that it does not spread what every cycle uses over more pages.
    std::unique_ptr<FixedText> cause_ = std::make_unique<FixedText>();
};

} // namespace rtloop
