#pragma once

#include <memory>

#include <mcorePlacement.h>

#include "SamplerOptions.h"
#include "StageTrace.h"

namespace rtloop {

/// Causes events and waits for them. It is made at samplerCreate, where it opens its device and may throw Error.
class Source {
public:
    virtual ~Source() = default;

    /// Whether tracepoints show its stages, and whether its interrupt may come on another CPU than the sampler's.
    virtual bool usesTrace() const { return true; }
    virtual bool interruptsElsewhere() const { return false; }

    /// These run in the sampler's thread, which has this place. They throw Error.
    virtual void start(const mcore::Placement& /*place*/, StageTrace& trace) { trace.markWokenThread(); }
    /// Causes one event at `due`.
    virtual rtloopSample take(Nanos due, StageTrace& trace) = 0;
};

/// Reads the source's own options from `given`. Throws Error, with the sources that there are.
std::unique_ptr<Source> makeSource(const std::string& samplerName, const SamplerOptions& options, Options& given);

bool isBuiltInSource(const std::string& name);

} // namespace rtloop
