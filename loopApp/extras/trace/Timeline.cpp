// Replays the trace of a late cycle, and gives each stretch of time to what had the loop's CPU.
#include <algorithm>
#include <map>

#include "Shares.h"

namespace rtloop {
namespace {

using Kind = TraceEvent::Kind;

constexpr int idleTask = 0;
constexpr int realtimePriorities = 100;
// Bits of a task's state as it leaves the CPU. One that was preempted has none of the low eight.
constexpr std::int64_t notRunnable = 0xff, stoppedOrTraced = 0x0c, uninterruptible = 0x02;

enum class LoopState { Runnable, Asleep, WaitingForDevice, Stopped };

struct Task {
    /// The highest counts: a task that had inherited one has lost it by the time that it leaves the CPU.
    void notePriority(int seen) { priority = std::min(priority, seen); }

    const char* name = "a task";
    int priority = realtimePriorities;
};

std::string nameOfInterrupt(const TraceEvent& entry) {
    static const char* const softirqs[] = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                           "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
    if (entry.kind == Kind::SoftirqEntry)
        return "softirq " + (entry.number >= 0 && entry.number < static_cast<int>(std::size(softirqs))
                                 ? softirqs[entry.number]
                                 : std::to_string(entry.number));
    if (entry.number < 0)
        return std::string("interrupt ") + entry.name;
    return "interrupt " + std::to_string(entry.number) + " (" + entry.name + ")";
}

class Timeline {
public:
    Timeline(const LateCycle& cycle, const TraceEvents& events, int loopTask)
        : cycle_(cycle), events_(events), loopTask_(loopTask), shares_(cycle) {
        for (const TraceEvent& event : events) {
            if (event.kind != Kind::Switch)
                continue;
            tasks_[event.task].name = event.name;
            tasks_[event.task].notePriority(event.priority);
            tasks_[event.nextTask].notePriority(event.nextPriority);
        }
    }

    std::optional<Verdict> judge() {
        lookAhead(events_.begin());
        for (auto event = events_.begin(); event != events_.end() && reached_ < cycle_.end; ++event) {
            if (event->cpu == cpu_ && event->kind == Kind::Lost && event->time > cycle_.from)
                return std::nullopt;
            const bool wakesLoop = event->kind == Kind::Waking && event->number == loopTask_;
            if (event->cpu == cpu_)
                advanceTo(*event);
            if (wakesLoop)
                state_ = LoopState::Runnable;
            follow(*event);
            if (isDeparture(*event))
                lookAhead(event + 1);
        }
        account(cycle_.end, loopTask_);
        return shares_.conclude();
    }

private:
    bool isDeparture(const TraceEvent& event) const { return event.kind == Kind::Switch && event.task == loopTask_; }

    /// Until the loop thread next leaves a CPU, that CPU is the one that it waits for or runs on.
    void lookAhead(TraceEvents::const_iterator from) {
        const auto departure = std::find_if(from, events_.end(), [&](const TraceEvent& event) {
            return isDeparture(event) || event.time > cycle_.end;
        });
        cpu_ = departure != events_.end() && departure->time <= cycle_.end ? departure->cpu : cycle_.cpu;
        wakingIsSeen_ = std::any_of(from, departure, [&](const TraceEvent& event) {
            return event.kind == Kind::Waking && event.number == loopTask_;
        });
    }

    void follow(const TraceEvent& event) {
        std::vector<const TraceEvent*>& nested = interrupts_[event.cpu];
        if (event.kind == Kind::IrqEntry || event.kind == Kind::SoftirqEntry)
            nested.push_back(&event);
        else if ((event.kind == Kind::IrqExit || event.kind == Kind::SoftirqExit) && !nested.empty())
            nested.pop_back();
        else if (event.kind == Kind::Switch || event.kind == Kind::Lost)
            nested.clear(); // under PREEMPT_RT a softirq can be preempted
        if (isDeparture(event))
            state_ = (event.number & notRunnable) == 0  ? LoopState::Runnable
                     : (event.number & stoppedOrTraced) ? LoopState::Stopped
                     : (event.number & uninterruptible) ? LoopState::WaitingForDevice
                                                        : LoopState::Asleep;
    }

    /// An event names the task that was current, which is the one that ran up to it.
    void advanceTo(const TraceEvent& event) {
        if (event.kind != Kind::Nmi) {
            account(event.time, event.task);
            return;
        }
        account(event.time - event.number, event.task);
        const Nanos until = std::clamp(event.time, reached_, cycle_.end);
        shares_.add(Cause::Interrupt, until - reached_, "a non-maskable interrupt ran for ");
        reached_ = until;
    }

    void account(Nanos until, int task) {
        for (const Nanos boundary : {cycle_.free, cycle_.start, cycle_.end}) {
            if (const Nanos to = std::min(until, boundary); to > reached_) {
                blame(to - reached_, task);
                reached_ = to;
            }
        }
    }

    void blame(Nanos time, int task) {
        const bool isOff = task != loopTask_;
        const bool isWaiting = reached_ >= cycle_.free && reached_ < cycle_.start;
        if (isOff && state_ == LoopState::Stopped)
            shares_.add(Cause::Stopped, time, "a signal or a debugger stopped the IOC for ");
        else if (isOff && state_ != LoopState::Runnable && !isWaiting)
            blameSleep(time);
        else if (!interrupts_[cpu_].empty())
            shares_.add(Cause::Interrupt, time, nameOfInterrupt(*interrupts_[cpu_].back()) + " ran for ");
        else if (isOff)
            blameOtherTask(time, task);
        else if (isWaiting)
            blameNobody(time, "firmware or hypervisor");
        else if (reached_ < cycle_.free)
            shares_.add(Cause::SlowBlock, time, "the work after the writes of the cycle before ran for ");
        else
            shares_.addOwnWork(time);
    }

    void blameSleep(Nanos time) {
        const bool isInBlock = cycle_.slowestBlock && 2 * cycle_.slowestBlockTime > cycle_.end - cycle_.start;
        const std::string place = isInBlock ? "block " + *cycle_.slowestBlock : "the loop thread";
        if (cycle_.pageFaults > 0 && state_ == LoopState::WaitingForDevice)
            shares_.add(Cause::PageFault, time, "a page fault kept " + place + " waiting for ");
        else
            shares_.add(Cause::Blocked, time, place + " slept in a system call for ");
    }

    void blameOtherTask(Nanos time, int task) {
        if (task == idleTask) {
            blameNobody(time, "firmware, hypervisor or a deep idle state");
            return;
        }
        const std::string name = tasks_[task].name;
        const int priority = tasks_[task].priority;
        const std::string who = name + " (pid " + std::to_string(task) +
                                (priority >= 0 && priority < realtimePriorities
                                     ? ", real-time priority " + std::to_string(realtimePriorities - 1 - priority) + ")"
                                     : ")");
        const auto startsWith = [&](const char* prefix) { return name.rfind(prefix, 0) == 0; };
        if (startsWith("irq/") || startsWith("ksoftirqd/") || startsWith("ktimers/"))
            shares_.add(Cause::Interrupt, time, "the interrupt thread " + who + " ran for ");
        // A task is no obstacle to a thread that has yet to be woken. A waking on another CPU is not traced.
        else if (state_ != LoopState::Runnable && wakingIsSeen_)
            blameNobody(time, "firmware, hypervisor, or interrupts held off while " + who + " ran");
        else if (priority > tasks_[loopTask_].priority)
            shares_.add(Cause::Preempted, time, "held up by " + who + " for ", ", in kernel code that does not yield");
        else
            shares_.add(Cause::Preempted, time, "preempted by " + who + " for ");
    }

    void blameNobody(Nanos time, const std::string& suspects) {
        shares_.add(Cause::Unaccounted, time, "", " that the kernel can't account for (" + suspects + ")");
    }

    const LateCycle& cycle_;
    const TraceEvents& events_;
    int loopTask_;
    Shares shares_;
    std::map<int, Task> tasks_;
    /// For each CPU, the entries of the interrupts that it is in.
    std::map<int, std::vector<const TraceEvent*>> interrupts_;
    Nanos reached_ = cycle_.from;
    int cpu_ = 0;
    LoopState state_ = LoopState::Runnable;
    bool wakingIsSeen_ = false;
};

} // namespace

std::optional<Verdict> judgeByTrace(const LateCycle& cycle, const TraceEvents& events, int loopTask) {
    return Timeline(cycle, events, loopTask).judge();
}

} // namespace rtloop
