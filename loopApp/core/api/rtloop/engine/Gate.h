#pragma once

#include <atomic>
#include <memory>

#include <rtloop/rt/FixedText.h>
#include <rtloop/rt/Likely.h>

namespace rtloop {

/// Decides whether a loop may drive its outputs, and latches the first cause of a fault.
class Gate {
public:
    bool isOpen() const noexcept { return RTLOOP_USUALLY(state_.load(std::memory_order_acquire) == enabled); }
    bool faulted() const noexcept { return (state_.load(std::memory_order_acquire) & tripped) != 0; }
    unsigned timesCleared() const noexcept { return timesCleared_.load(std::memory_order_acquire); }

    /// Any thread may trip it, the loop's too. Kept out of line, so that the cycle's code stays in few cache lines.
    template <typename... Parts>
    [[gnu::cold, gnu::noinline]] void trip(const Parts&... cause) noexcept {
        if (!faulted() && !(state_.fetch_or(tripped) & tripped))
            writeCause(cause...);
    }

    /// For a guardian, which shares this object but not the text of its cause. Returns whether the gate was open.
    bool tripFromOutside() noexcept {
        unsigned before = state_.load();
        while (!(before & tripped) && !state_.compare_exchange_weak(before, before | tripped | wantsCause)) {
        }
        return before == enabled;
    }

    /// Gives such a trip its cause, if there has been one.
    template <typename... Parts>
    void explain(const Parts&... cause) noexcept {
        if ((state_.load() & wantsCause) && (state_.fetch_and(~wantsCause) & wantsCause))
            writeCause(cause...);
    }

    // The rest is for the Supervisor, under its lock.

    void setEnabled(bool on) noexcept { on ? state_.fetch_or(enabled) : state_.fetch_and(~enabled); }

    /// Empty without a fault, and in the moment in which one is being written.
    std::string_view cause() const noexcept { return state_.load() & hasCause ? cause_->view() : std::string_view(); }

    /// Leaves the loop disabled. A fault that is only now being written stays.
    void clear() noexcept {
        if (!(state_.load() & hasCause))
            return;
        timesCleared_.fetch_add(1);
        state_.store(0);
    }

private:
    static constexpr unsigned enabled = 1, tripped = 2, wantsCause = 4, hasCause = 8;

    template <typename... Parts>
    void writeCause(const Parts&... cause) noexcept {
        cause_->assign(cause...);
        state_.fetch_or(hasCause);
    }

    /// One word, so that a cycle asks with one comparison.
    std::atomic<unsigned> state_{0};
    std::atomic<unsigned> timesCleared_{0};
    /// Kept apart, so that it does not spread what every cycle uses over more pages.
    std::unique_ptr<FixedText> cause_ = std::make_unique<FixedText>();
};

} // namespace rtloop
