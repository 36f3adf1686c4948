#pragma once

#include <optional>

#include <rtloop/options/Options.h>
#include <rtloop/rt/Clock.h>

namespace rtloop {

/// The options of samplerCreate that every source has.
struct SamplerOptions {
    enum class TraceNeed { Preferred, Required, Off };

    static SamplerOptions read(Options& options);
    /// These are PVs too.
    static Spec samplesSpec(double initial = 1000) { return Spec::integer(initial).range(1, 2e9); }
    static Spec periodSpec(double initial = 1) { return Spec::number(initial).unit("s").range(0.1, 86400); }

    std::string source;
    /// -1 leaves it to thread rules.
    int cpu = -1;
    std::optional<int> priority;
    /// Between two samples of a set.
    Nanos interval = 0;
    Nanos timeout = 0;
    int samples = 0;
    double period = 0;
    bool periodic = false;
    TraceNeed trace = TraceNeed::Preferred;
    bool blockIdleStates = true;
};

} // namespace rtloop
