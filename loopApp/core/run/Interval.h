#pragma once

#include <vector>

#include <rtloop/engine/Signal.h>

#include "BlockTimes.h"
#include "Extremes.h"
#include "Handover.h"
#include "Histogram.h"

namespace rtloop {

/// The loop's own measures. Those of its nodes follow them.
enum LoopMeasure { wakeMeasure, execMeasure, responseMeasure, jitterMeasure, delayMeasure, loopMeasureCount };
constexpr const char* loopMeasureNames[loopMeasureCount] = {"Wake", "Exec", "Response", "Jitter", "Delay"};

/// What the loop thread has done since the publisher last looked.
struct Interval {
    std::uint64_t cycles = 0;
    std::uint64_t missed = 0;
    std::vector<Histogram> measures;
    BlockTimes blockTimes;
    Extremes extremes;

    /// The state at its end, if the loop thread has written it.
    struct Latest {
        std::uint64_t tick = 0;
        Nanos start = noTime;
        Nanos margin = 0;
        std::uint64_t generation = 0;
        std::vector<double> signals;
        std::vector<Marks> marks;
        bool anyMarked = false;
    } latest;
    bool hasLatest = false;
    /// Whether `latest` has signals and marks, and whether a cycle has ended since they were copied.
    bool hasSignals = false;
    bool areSignalsBehind = false;
};

/// A wide, fast loop copies its signals only while the publisher is waiting for them.
struct Intervals : Handover<Interval> {
    using Handover::Handover;
    alignas(cacheLine) std::atomic<bool> areSignalsWanted{false};
};

} // namespace rtloop
