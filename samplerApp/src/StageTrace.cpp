#include "StageTrace.h"

#include <rtloop/options/Error.h>

namespace rtloop {

using Kind = TraceEvent::Kind;

void StageTrace::open(const std::string& owner, const mcore::CpuSet& cpus) {
    instance_ = std::make_unique<TraceInstance>(
        owner, cpus, std::vector{Kind::Waking, Kind::TimerEntry, Kind::SoftirqRaise, Kind::SoftirqEntry});
    record(false);
    events_.reserve(4096);
}

void StageTrace::markWokenThread() {
    if (!instance_)
        return;
    record(true);
    if (write(instance_->openMarker().get(), "sampler", 7) < 0)
        throwSystemError("cannot write to the trace's marker file");
    instance_->read(events_);
    for (const TraceEvent& event : events_)
        if (event.kind == Kind::Marker)
            wokenTask_ = event.task;
    record(false);
    if (wokenTask_ < 0)
        throw Error("the trace does not show the sampler's thread: is it on another CPU than cpu= names?");
    instance_->watchWakingOf(wokenTask_);
}

void StageTrace::record(bool on) {
    if (instance_)
        instance_->record(on);
}

rtloopSample StageTrace::split(const Journey& journey) {
    events_.clear();
    if (instance_)
        instance_->read(events_);
    return splitIntoStages(journey, events_, wokenTask_);
}

} // namespace rtloop
