#pragma once

#include <vector>

#include <rtloop/rt/Clock.h>

namespace rtloop {

/// What rtloop needs of one record of a tracepoint. Task ids are those of the host's PID namespace.
struct TraceEvent {
    enum class Kind : std::uint8_t {
        /// The current task, called `name`, leaves the CPU to `nextTask`, in the state `number`.
        Switch,
        /// The task `number` is being woken.
        Waking,
        /// `number` is the IRQ, or -1 for one of the processor's own.
        IrqEntry,
        IrqExit,
        /// `number` is the softirq's.
        SoftirqRaise,
        SoftirqEntry,
        SoftirqExit,
        /// The function of a high-resolution timer starts.
        TimerEntry,
        /// A handler of a non-maskable interrupt has just run for `number` nanoseconds.
        Nmi,
        /// A thread has written to the instance's marker file.
        Marker,
        /// Events before this one were overwritten before they were read.
        Lost,
    };

    Nanos time = 0;
    std::int64_t number = 0;
    /// The task that was current. The idle task is 0.
    int task = 0;
    /// The kernel's: 0 to 99 are real-time, and lower is more urgent.
    int priority = 0;
    int nextTask = 0;
    int nextPriority = 0;
    int cpu = 0;
    Kind kind = Kind::Lost;
    bool inIrq = false;
    bool inSoftirq = false;
    char name[25] = {};
};

using TraceEvents = std::vector<TraceEvent>;

} // namespace rtloop
