#include "Runner.h"

#include <utility>

#include "QueuedInputs.h"

namespace rtloop {
namespace {

void increment(std::atomic<unsigned>& counter) noexcept {
    counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

} // namespace

// The wait and the cycle are one function, so that a cycle starts in code that has only just run.
[[gnu::hot, gnu::flatten]] void Runner::run(TimerWait<CounterClock<>>& timer, CounterClock<>& clock,
                                            const std::atomic<bool>& stop) noexcept {
    while (RTLOOP_USUALLY(!stop.load(std::memory_order_relaxed))) {
        Tick tick;
        numberTicks(timer.schedule().ticksBefore());
        const Nanos start = timer.wait(tick, [this] { warmSet_.fetch(); });
        if (RTLOOP_USUALLY(start != noTime)) {
            execute(tick, start);
            account(clock.now(), timer.margin());
        } else {
            idle(clock.now());
        }
        clock.keepInStep(previousPass_);
    }
}

[[gnu::hot, gnu::flatten]] void Runner::runTriggered(CounterClock<>& clock, const std::atomic<bool>& stop) noexcept {
    while (RTLOOP_USUALLY(!stop.load(std::memory_order_relaxed))) {
        Tick tick;
        const Io::Waited waited = trigger_->waitForTick(tick);
        const Nanos now = clock.now();
        if (RTLOOP_USUALLY(waited == Io::Waited::Tick)) {
            execute(tick, now);
            account(clock.now(), 0);
        } else {
            idle(now);
            if (waited == Io::Waited::Failed)
                clock.sleepUntil(clock.now() + longestWait / 2);
        }
        clock.keepInStep(previousPass_);
    }
}

void Runner::execute(const Tick& tick, Nanos start) noexcept {
    if (RTLOOP_RARELY(hasSourceOrMarkers_)) {
        if (source_)
            return runSource(tick, start);
        mark(true);
    }
    takeParameters();
    // In this order: a loop that was cleared and enabled between two cycles must not run on its old state.
    const bool wasOpen = gate_.isOpen();
    if (RTLOOP_RARELY(gate_.timesCleared() != timesCleared_))
        startAfresh();
    countTicks(tick, start);

    program_.begin(cycle_);
    for (Device* device : plan_)
        device->read(cycle_);
    cycle_.enabled = RTLOOP_USUALLY(!wentSafeUnseen_) && RTLOOP_USUALLY(wasOpen) && gate_.isOpen();
    if (RTLOOP_RARELY(blockTimers_.load(std::memory_order_relaxed) != 0))
        runBlocksTimed();
    else
        program_.step(cycle_);
    cycle_.driven = driveOutputs();
    if (RTLOOP_RARELY(!cycle_.driven))
        goSafe(rampSeconds(start, cycle_.cappedDt));
}

inline void Runner::takeParameters() noexcept {
    if (RTLOOP_RARELY(feed_.takeFromRt()))
        adoptParameters();
}

/// A set is adopted whole, so it waits while another thread has a device that it changes.
[[gnu::cold, gnu::noinline]] void Runner::adoptParameters() noexcept {
    const auto leave = [this](std::size_t node) {
        if (Device* device = deviceOfNode_[node])
            device->leave();
    };
    parametersWait_ = false;
    for (std::size_t node = 0; node < deviceOfNode_.size(); ++node)
        if (deviceOfNode_[node] && feed_.changesFromRt(node))
            parametersWait_ |= !deviceOfNode_[node]->enter();
    if (!parametersWait_)
        return feed_.adoptFromRt(leave);
    for (std::size_t node = 0; node < deviceOfNode_.size(); ++node)
        leave(node);
}

inline void Runner::countTicks(const Tick& tick, Nanos start) noexcept {
    cycle_.tick += 1 + tick.missed;
    cycle_.missed = tick.missed;
    cycle_.dt = periodSeconds_;
    cycle_.due = tick.due;
    cycle_.start = start;
    if (RTLOOP_RARELY((tick.missed | static_cast<std::uint64_t>(tick.step)) != 0 || start > irregularAfter_))
        followIrregularTick(tick.step);
}

[[gnu::noinline]] void Runner::runSource(const Tick& tick, Nanos start) noexcept {
    takeParameters();
    countTicks(tick, start);
    source_->runCycles();
}

[[gnu::noinline]] void Runner::mark(bool high) noexcept {
    for (Device* marker : markers_)
        marker->mark(high);
}

[[gnu::noinline]] void Runner::goSafe(double seconds) noexcept {
    for (Device* device : plan_)
        device->goSafe(seconds);
}

[[gnu::noinline]] void Runner::followIrregularTick(Nanos step) noexcept {
    const Tick tick{cycle_.due, cycle_.missed, step};
    cycle_.dt = timeStep(tick, cycle_.start);
    checkLateness(tick, cycle_.start);
}

[[gnu::cold, gnu::noinline]] void Runner::startAfresh() noexcept {
    timesCleared_ = gate_.timesCleared();
    cycle_.afresh = true;
    missedInARow_ = 0;
    wentSafeUnseen_ = false; // blocks in their first state take over from the device anyway
    // A trigger that has been restarted left a gap, which is no new stall.
    if (trigger_)
        previousStart_ = previousTick_ = noTime;
}

double Runner::timeStep(const Tick& tick, Nanos start) noexcept {
    const double nominal = periodSeconds_ * static_cast<double>(1 + tick.missed);
    if (tick.step != 0 && !trigger_) {
        gridShift_ = tick.step - period_ * static_cast<Nanos>(1 + tick.missed);
        return toSeconds(tick.step);
    }
    if (!trigger_ || (tick.due == noTime && tick.step == 0 && period_ != 0)) {
        previousTick_ = start;
        return nominal;
    }
    const Nanos newest =
        tick.due == noTime ? start : std::min(start, tick.due + period_ * static_cast<Nanos>(tick.missed));
    const Nanos previous = std::exchange(previousTick_, newest);
    return std::max(previous == noTime ? nominal : toSeconds(tick.step != 0 ? tick.step : newest - previous),
                    toSeconds(1));
}

void Runner::checkLateness(const Tick& tick, Nanos start) noexcept {
    missedInARow_ = tick.missed ? missedInARow_ + tick.missed : 0;
    if (maxMissed_ != 0 && missedInARow_ >= maxMissed_)
        gate_.trip(missedInARow_, " ticks were missed in a row, and maxMissed is ", maxMissed_);
    // The watchdog says the same, but not in time when the whole process was stopped.
    if (previousStart_ != noTime && start - previousStart_ > timeout_)
        gate_.trip("cycles stopped for ", toSeconds(start - previousStart_), " s, and the timeout is ",
                   toSeconds(timeout_), " s");
}

[[gnu::noinline]] void Runner::runBlocksTimed() noexcept {
    std::fill(blockDurations_.begin(), blockDurations_.end(), 0); // of those that do not run
    Nanos before = MonotonicClock::now();
    program_.step(cycle_, [&](std::size_t index) {
        const Nanos after = MonotonicClock::now();
        blockDurations_[index] = after - std::exchange(before, after);
        if (!cycle_.slowestBlock || blockDurations_[index] > cycle_.slowestBlockTime) {
            cycle_.slowestBlock = program_.blocks()[index];
            cycle_.slowestBlockTime = blockDurations_[index];
        }
    });
}

bool Runner::driveOutputs() noexcept {
    OutputStage& stage = program_.outputs();
    if (RTLOOP_RARELY(!cycle_.enabled) || RTLOOP_RARELY(!stage.check()))
        return false;
    const auto seconds = [&] { return rampSeconds(cycle_.start, cycle_.cappedDt); };
    for (Device* device : plan_)
        if (RTLOOP_RARELY(!device->drive(gate_, stage, cycle_, seconds)))
            return false;
    return true;
}

/// A stall does not count in full, or a ramp would make up for it with a step.
double Runner::rampSeconds(Nanos now, double most) const noexcept {
    const Nanos passed = previousPass_ == noTime ? 0 : std::clamp<Nanos>(now - previousPass_, 0, 2 * longestWait);
    return std::min(toSeconds(passed), most);
}

[[gnu::noinline]] void Runner::account(Nanos end, Nanos wakeMargin) noexcept {
    if (!markers_.empty())
        mark(false);
    cycle_.end = end;
    wakeMargin_ = wakeMargin;
    for (Device* device : afterCycle_)
        device->afterCycle(cycle_);
    if (!source_)
        program_.finish(cycle_);

    intervals_.writeFromRt([&](Interval& interval) {
        ++interval.cycles;
        interval.missed += cycle_.missed;
        interval.measures[execMeasure].record(end - cycle_.start);
        if (cycle_.due != noTime) {
            interval.measures[wakeMeasure].record(cycle_.start - cycle_.due);
            interval.measures[responseMeasure].record(end - cycle_.due);
        }
        if (period_ != 0 && previousStart_ != noTime)
            interval.measures[jitterMeasure].record(std::abs(cycle_.start - previousStart_ - period_ - gridShift_));
        for (const NodeMeasure& node : nodeMeasures_)
            if (const Nanos duration = std::exchange(node.measure->pending_, noTime); duration != noTime)
                interval.measures[node.index].record(duration);
        if (cycle_.slowestBlock)
            interval.blockTimes.record(blockDurations_);
        if (!source_)
            interval.extremes.record(program_.signals().values);
        recordLatest(interval, mustCopySignals());
    });
    previousStart_ = previousPass_ = cycle_.start;
    irregularAfter_ = trigger_ || missedInARow_ != 0 ? noTime : previousStart_ + timeout_;
    gridShift_ = 0;
    wentSafeUnseen_ = cycle_.afresh = false;
    cycle_.slowestBlock = nullptr;
    lastCycleEnd_.store(end, std::memory_order_relaxed);
    increment(cycleCount_);
    finishPass();
}

void Runner::SourceWatch::cycleEnded(const Cycle& /*cycle*/) noexcept {
    runner.intervals_.writeFromRt([this](Interval& each) { each.extremes.record(runner.program_.signals().values); });
}

[[gnu::noinline]] void Runner::idle(Nanos now) noexcept {
    takeParameters();
    // Again and again: a clocked output may be holding the last safe write for an edge that never comes.
    if (!gate_.isOpen()) {
        wentSafeUnseen_ = cycle_.enabled;
        goSafe(rampSeconds(now, INFINITY));
    }
    for (Device* device : plan_) {
        if (auto* const queued = dynamic_cast<QueuedInputs*>(&device->io()); queued && device != trigger_) {
            if (device->enter() && device->works() && !device->isClosed())
                queued->keepUp();
            device->leave();
        }
    }
    previousPass_ = now;
    if (!source_)
        program_.idle();
    // New parameters count as taken once a cycle has used them, so that a client whose put has completed reads their
    // effect. If cycles are rare or have paused, its put must complete without one.
    const bool expectsACycle = previousStart_ != noTime && now - previousStart_ < 600 * millisecond;
    intervals_.writeFromRt([&](Interval& interval) {
        const std::uint64_t used = copiedGeneration_;
        recordLatest(interval, true);
        if (expectsACycle)
            interval.latest.generation = copiedGeneration_ = used;
    });
    finishPass();
}

/// A narrow loop loses nothing by a copy, and a slow one would keep the publisher waiting. The signals are never older
/// than the parameters that are shown with them.
bool Runner::mustCopySignals() const noexcept {
    constexpr std::size_t mostOfNarrow = 128;
    constexpr double longestOfFast = 0.5e-3;
    return program_.signalCount() <= mostOfNarrow || cycle_.dt > longestOfFast ||
           feed_.generationFromRt() != copiedGeneration_ || intervals_.areSignalsWanted.load(std::memory_order_relaxed);
}

void Runner::recordLatest(Interval& interval, bool copiesSignals) noexcept {
    interval.hasLatest = true;
    interval.latest.tick = cycle_.tick;
    interval.latest.start = cycle_.start;
    interval.latest.margin = wakeMargin_;
    interval.latest.generation = feed_.generationFromRt();
    interval.areSignalsBehind = !copiesSignals;
    if (!copiesSignals)
        return;
    interval.hasSignals = true;
    copiedGeneration_ = interval.latest.generation;
    const SignalStore& signals = program_.signals();
    std::copy_n(signals.values, program_.signalCount(), interval.latest.signals.begin());
    if (std::exchange(interval.latest.anyMarked, signals.anyMarked) || signals.anyMarked)
        std::copy_n(signals.marks, program_.signalCount(), interval.latest.marks.begin());
}

void Runner::finishPass() noexcept {
    if (RTLOOP_RARELY(parametersWait_))
        adoptParameters();
    increment(passCount_);
}

bool Runner::settled() const noexcept {
    return std::all_of(plan_.begin(), plan_.end(), [](const Device* device) { return device->settled(); });
}

} // namespace rtloop
