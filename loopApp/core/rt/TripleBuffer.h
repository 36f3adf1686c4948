#pragma once

#include <atomic>

#include <rtloop/rt/Clock.h>

namespace rtloop {

/// Passes the latest whole value from one thread to another. Neither side ever waits.
template <typename Value>
class TripleBuffer {
public:
    explicit TripleBuffer(const Value& initial = Value()) : slots_{{initial}, {initial}, {initial}} {}

    /// The writer's slot, which holds some older value.
    Value& draft() noexcept { return slots_[writing_].value; }

    /// Returns whether this replaced a value that the reader never took.
    bool publish() noexcept {
        const unsigned previous = spare_.exchange(writing_ | fresh, std::memory_order_acq_rel);
        writing_ = previous & ~fresh;
        return (previous & fresh) != 0;
    }

    /// Makes the latest published value the reader's, and returns whether there was a new one.
    bool take() noexcept {
        if (RTLOOP_USUALLY((spare_.load(std::memory_order_relaxed) & fresh) == 0))
            return false;
        reading_ = spare_.exchange(reading_, std::memory_order_acq_rel) & ~fresh;
        return true;
    }

    /// The one cache line that take() reads while there is nothing new.
    const void* polled() const noexcept { return &spare_; }

    const Value& taken() const noexcept { return slots_[reading_].value; }

private:
    static constexpr unsigned fresh = 4;

    struct alignas(cacheLine) Slot {
        Value value;
    };

    Slot slots_[3];
    alignas(cacheLine) std::atomic<unsigned> spare_{1};
    unsigned reading_ = 2;
    alignas(cacheLine) unsigned writing_ = 0;
};

} // namespace rtloop
