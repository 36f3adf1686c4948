#include "Stages.h"

#include <algorithm>
#include <optional>

#include <rtloop/options/Error.h>

namespace rtloop {
namespace {

using Kind = TraceEvent::Kind;
using Route = Journey::Route;

constexpr int networkSoftirq = 3, timerSoftirq = 8, anyNumber = -1;

struct Halves {
    Nanos top;
    /// noTime where the top half wakes the thread itself.
    Nanos bottom;
};

/// Works back from the waking, on the CPU where that took place.
std::optional<Halves> findHalves(const Journey& journey, const TraceEvents& events, int wokenTask) {
    const Nanos woken = journey.userHandler == noTime ? journey.arrival : journey.userHandler;
    const auto waking = std::find_if(events.rbegin(), events.rend(), [&](const TraceEvent& event) {
        return event.kind == Kind::Waking && event.number == wokenTask && event.time <= woken;
    });
    if (waking == events.rend() || waking->time < journey.origin)
        return std::nullopt;
    auto place = waking;
    const auto previous = [&](Kind kind, int number) {
        place = std::find_if(place, events.rend(), [&](const TraceEvent& event) {
            return event.cpu == waking->cpu && event.kind == kind && (number == anyNumber || event.number == number);
        });
        return place == events.rend() ? noTime : place->time;
    };

    Halves halves{journey.stamped, noTime};
    if (journey.route == Route::Packet) {
        halves.bottom = previous(Kind::SoftirqEntry, networkSoftirq);
        halves.top = previous(Kind::SoftirqRaise, networkSoftirq);
    } else if (journey.route == Route::Timer && waking->inIrq) {
        halves.top = previous(Kind::TimerEntry, anyNumber);
    } else if (journey.route == Route::Timer) {
        // PREEMPT_RT leaves most timers to a softirq.
        halves.bottom = previous(Kind::TimerEntry, anyNumber);
        halves.top = previous(Kind::SoftirqRaise, timerSoftirq);
    } else if (!waking->inIrq) {
        halves.bottom = waking->time; // the line's interrupt thread, which does little else
    }
    if (halves.top < journey.origin || halves.top > (halves.bottom == noTime ? woken : halves.bottom))
        return std::nullopt;
    return halves;
}

} // namespace

rtloopSample splitIntoStages(const Journey& journey, const TraceEvents& events, int wokenTask) {
    const bool hasUserHandler = journey.userHandler != noTime;
    rtloopSample sample = blankSample;
    sample.total = journey.arrival - journey.origin;
    if (const std::optional<Halves> halves = findHalves(journey, events, wokenTask)) {
        const Nanos lastInKernel = std::max(halves->top, halves->bottom);
        sample.irq = halves->top - journey.origin;
        if (halves->bottom != noTime)
            sample.topToBottom = halves->bottom - halves->top;
        if (hasUserHandler)
            sample.bottomToUser = journey.userHandler - lastInKernel;
        sample.contextSwitch = journey.arrival - (hasUserHandler ? journey.userHandler : lastInKernel);
        return sample;
    }
    sample.irq = journey.stamped == noTime ? RTLOOP_STAGE_UNSEEN : journey.stamped - journey.origin;
    sample.topToBottom = RTLOOP_STAGE_UNSEEN;
    sample.bottomToUser = hasUserHandler ? RTLOOP_STAGE_UNSEEN : RTLOOP_STAGE_ABSENT;
    sample.contextSwitch = hasUserHandler ? journey.arrival - journey.userHandler : RTLOOP_STAGE_UNSEEN;
    return sample;
}

void completeSample(rtloopSample& sample) {
    constexpr Nanos longest = 86400 * second;
    const std::array<Nanos, stageCount> stages = stagesOf(sample);
    Nanos sum = 0;
    bool anySeen = false;
    bool anyUnseen = false;
    for (std::size_t stage = 0; stage < stageCount; ++stage) {
        if (stages[stage] < RTLOOP_STAGE_UNSEEN || stages[stage] > longest)
            throw Error(std::string(stageNames[stage]) + " is " + std::to_string(stages[stage]) +
                        " ns. Accepted: 0 to a day, RTLOOP_STAGE_ABSENT or RTLOOP_STAGE_UNSEEN");
        if (stage + 1 < stageCount) {
            sum += std::max<Nanos>(stages[stage], 0);
            anySeen |= stages[stage] >= 0;
            anyUnseen |= stages[stage] == RTLOOP_STAGE_UNSEEN;
        }
    }
    if (sample.total < 0 && (anyUnseen || !anySeen))
        throw Error("the sample has no total, and its stages do not give one");
    if (sample.total < 0)
        sample.total = sum;
    if (sum > sample.total || (anySeen && !anyUnseen && sum != sample.total))
        throw Error("the stages add up to " + std::to_string(sum) + " ns, and the total is " +
                    std::to_string(sample.total) + " ns");
}

} // namespace rtloop
