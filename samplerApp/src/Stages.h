// Splits the time from an event to a waiting thread into stages.
#pragma once

#include <array>

#include <rtloop/sampler/samplerSource.h>

#include "TraceEvent.h"

namespace rtloop {

constexpr std::size_t stageCount = 5;
constexpr std::array<const char*, stageCount> stageNames{"Irq", "TopToBottom", "BottomToUser", "ContextSwitch",
                                                         "Total"};

constexpr rtloopSample blankSample{RTLOOP_STAGE_ABSENT, RTLOOP_STAGE_ABSENT, RTLOOP_STAGE_ABSENT, RTLOOP_STAGE_ABSENT,
                                   RTLOOP_STAGE_ABSENT};

/// In the order of stageNames.
inline std::array<Nanos, stageCount> stagesOf(const rtloopSample& sample) {
    return {sample.irq, sample.topToBottom, sample.bottomToUser, sample.contextSwitch, sample.total};
}

/// The times of one event that a source can take by itself.
struct Journey {
    enum class Route { Timer, Packet, Edge };

    Route route = Route::Timer;
    Nanos origin = noTime;
    /// The kernel's timestamp of an edge.
    Nanos stamped = noTime;
    Nanos userHandler = noTime;
    Nanos arrival = noTime;
};

/// `wokenTask` is the trace's id of the thread that the kernel wakes. What `events` do not show is unseen.
rtloopSample splitIntoStages(const Journey& journey, const TraceEvents& events, int wokenTask);

/// Fills in a total that was left out. Throws Error if the stages do not add up to it.
void completeSample(rtloopSample& sample);

} // namespace rtloop
