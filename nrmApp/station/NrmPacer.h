#pragma once

#include <rtloop/rt/Clock.h>

namespace rtloop::nrm {

/// Makes a thread rest whose work never ends, as under a flood of frames or a rate that the host cannot hold. At
/// real-time priority it would otherwise starve its CPU. A thread that keeps up is never delayed.
class Pacer {
public:
    /// A rest is the last fifth of a slot. Slots lie on the host's clock, so that all who need a rest take it at once.
    static constexpr Nanos slot = 2500 * microsecond;
    static constexpr Nanos rest = slot / 5;

    struct Usage {
        static Usage ofThisThread() noexcept;

        Nanos time = 0;
        Nanos cpuTime = 0;
        /// Some kernels leave the time of a send out of `cpuTime`.
        long sleeps = 0;
    };

    /// Ask between pieces of work, and call pace() if so. That is once a slot.
    bool isDue(Nanos now) const noexcept { return now >= dueAt_; }
    void pace() noexcept;
    /// Whether it has had to rest for a tenth of a second on end.
    bool isOverloaded() const noexcept { return busySlots_ > 100 * millisecond / slot; }

    // What pace() is made of, apart from the host.

    /// Returns until when to rest, or noTime.
    Nanos judge(const Usage& usage) noexcept;
    void beginSlot(const Usage& usage) noexcept;

private:
    Usage before_;
    Nanos dueAt_ = 0;
    std::int64_t busySlots_ = 0;
};

} // namespace rtloop::nrm
