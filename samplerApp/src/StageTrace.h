#pragma once

#include <memory>

#include "Stages.h"
#include "TraceInstance.h"

namespace rtloop {

/// The kernel's side of a sampler's events. Until open() has succeeded, it shows no stage of the kernel's.
class StageTrace {
public:
    /// Throws Error with what is missing.
    void open(const std::string& owner, const mcore::CpuSet& cpus);
    void close() { instance_.reset(); }
    bool isOpen() const { return instance_ != nullptr; }

    /// Call it once, from the thread that the kernel will wake.
    void markWokenThread();
    /// It records only during a set.
    void record(bool on);

    rtloopSample split(const Journey& journey);

private:
    std::unique_ptr<TraceInstance> instance_;
    TraceEvents events_;
    int wokenTask_ = -1;
};

} // namespace rtloop
