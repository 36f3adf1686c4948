#pragma once

#include "CounterClock.h"
#include "Device.h"
#include "Interval.h"
#include "ParameterFeed.h"
#include "TimerWait.h"
#include "WarmSet.h"

namespace rtloop {

/// Gives a program its cycles in the place of the devices and the gate, as a replay does.
class CycleSource {
public:
    /// In the loop thread, at each tick.
    virtual void runCycles() noexcept = 0;

protected:
    ~CycleSource() = default;
};

/// Runs a program on its devices, tick by tick, and keeps the statistics. Its parts are given their times, so that a
/// test can call them with a clock of its own.
class Runner : public InCycleMemory {
public:
    using Devices = std::deque<Device, CycleAllocator<Device>>;

    Runner(Program& program, ParameterFeed& feed);

    /// The loop thread's life between start-up and shutdown, on a timer or with a trigger.
    void run(TimerWait<CounterClock<>>& timer, CounterClock<>& clock, const std::atomic<bool>& stop) noexcept;
    void runTriggered(CounterClock<>& clock, const std::atomic<bool>& stop) noexcept;

    /// Between cycles: sets Cycle::ticksBefore.
    void numberTicks(std::uint64_t ticksBefore) noexcept { cycle_.ticksBefore = ticksBefore; }
    /// All that lies between the tick and the last write: read, compute, write.
    void execute(const Tick& tick, Nanos start) noexcept;
    /// The bookkeeping that follows.
    void account(Nanos end, Nanos wakeMargin) noexcept;
    /// For when a wait has ended without a tick: takes parameters, and moves outputs to safety if they should be.
    void idle(Nanos now) noexcept;

    /// Before the first cycle. The devices are then neither read nor written.
    void takeCyclesFrom(CycleSource& source);

    // These are for other threads.

    /// Fills in Cycle::slowestBlock and Interval::blockTimes, for one clock read a block, until each who has
    /// switched it on has switched it off.
    void timeBlocks(bool on) noexcept { blockTimers_.fetch_add(on ? 1 : -1, std::memory_order_relaxed); }
    Program& program() noexcept { return program_; }
    Intervals& intervals() noexcept { return intervals_; }
    Devices& devices() noexcept { return devices_; }
    bool writesDevices() const noexcept { return source_ == nullptr; }
    /// Null for a loop on a timer.
    Device* trigger() noexcept { return trigger_; }
    /// They wrap around; only a change means anything. A pass is a cycle or a call of idle().
    unsigned cycleCount() const noexcept { return cycleCount_.load(std::memory_order_acquire); }
    unsigned passCount() const noexcept { return passCount_.load(std::memory_order_acquire); }
    Nanos lastCycleEnd() const noexcept { return lastCycleEnd_.load(std::memory_order_relaxed); }
    /// Whether every output has arrived at its safe value.
    bool settled() const noexcept;

private:
    struct NodeMeasure {
        Measure* measure;
        std::size_t index;
    };

    void layOutPlan();
    void chooseWarmSet();
    void takeParameters() noexcept;
    void adoptParameters() noexcept;
    void startAfresh() noexcept;
    double timeStep(const Tick& tick, Nanos start) noexcept;
    void checkLateness(const Tick& tick, Nanos start) noexcept;
    void followIrregularTick(Nanos step) noexcept;
    void countTicks(const Tick& tick, Nanos start) noexcept;
    void mark(bool high) noexcept;
    void runSource(const Tick& tick, Nanos start) noexcept;
    void runBlocksTimed() noexcept;
    void goSafe(double seconds) noexcept;
    bool driveOutputs() noexcept;
    double rampSeconds(Nanos now, double most) const noexcept;
    bool mustCopySignals() const noexcept;
    void recordLatest(Interval& interval, bool copiesSignals) noexcept;
    void finishPass() noexcept;

    /// A source may run several cycles in a tick, or none.
    struct SourceWatch final : Observer {
        explicit SourceWatch(Runner& watching) : runner(watching) {}
        void cycleEnded(const Cycle& cycle) noexcept override;
        void idled() noexcept override {}

        Runner& runner;
    };

    // What every cycle uses comes first, and stays together.
    Cycle cycle_;
    Program& program_;
    Gate& gate_;
    ParameterFeed& feed_;
    double periodSeconds_;
    /// A cycle that starts later needs its time step and its lateness looked at.
    Nanos irregularAfter_ = noTime;
    unsigned timesCleared_ = 0;
    std::atomic<int> blockTimers_{0};
    /// Outputs went safe between ticks. The blocks must see a disabled cycle, or they would step back to where they
    /// were.
    bool wentSafeUnseen_ = false;
    bool hasSourceOrMarkers_ = false;
    CycleVector<Device*> plan_;

    WarmSet warmSet_;
    CycleSource* source_ = nullptr;
    std::vector<Device*> markers_;
    Device* trigger_ = nullptr;
    Nanos timeout_;
    std::uint64_t maxMissed_;
    std::uint64_t missedInARow_ = 0;
    Nanos previousStart_ = noTime;
    Nanos previousTick_ = noTime;
    Nanos previousPass_ = noTime;
    Nanos period_;
    /// By how much the timer has moved this cycle's tick, which is no jitter.
    Nanos gridShift_ = 0;
    Nanos wakeMargin_ = 0;
    std::uint64_t copiedGeneration_ = 0;
    std::vector<Nanos> blockDurations_;
    std::vector<Device*> afterCycle_;
    /// Null for a block.
    std::vector<Device*> deviceOfNode_;
    bool parametersWait_ = false;
    std::vector<NodeMeasure> nodeMeasures_;
    Devices devices_;
    Intervals intervals_;
    SourceWatch sourceWatch_{*this};
    alignas(cacheLine) std::atomic<unsigned> cycleCount_{0};
    std::atomic<unsigned> passCount_{0};
    std::atomic<Nanos> lastCycleEnd_{noTime};
};

} // namespace rtloop
