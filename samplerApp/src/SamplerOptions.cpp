#include "SamplerOptions.h"

#include <rtloop/options/Error.h>

#include "ChosenCpu.h"

namespace rtloop {

SamplerOptions SamplerOptions::read(Options& options) {
    SamplerOptions sampler;
    sampler.source = options.read("source", Spec::text("timer").length(1, 60), "What causes the events").text;

    LoopOptions place;
    if (const Value cpu = options.read("cpu", Spec::integer().range(0, 1023).orWord("last"), "The CPU to pin it to");
        cpu.given)
        place.cpu = cpu.text.empty() ? cpu.integer() : LoopOptions::lastCpu;
    sampler.cpu = chosenCpu(place);
    if (const Value priority = options.read("priority", Spec::integer().range(0, 99), "On the EPICS scale");
        priority.given)
        sampler.priority = priority.integer();

    const Value rate =
        options.read("rate", Spec::number(1000).unit("Hz").range(1, 20e3), "Samples per second in a set");
    sampler.interval = toNanos(1 / rate.number);
    sampler.timeout = toNanos(
        options.read("timeout", Spec::number(1).unit("s").range(1e-3, 10), "How long to wait for an event").number);
    sampler.samples = options.read("samples", samplesSpec(), "Samples per set").integer();
    const Value period = options.read("period", periodSpec(), "Start a set this often, from iocInit on");
    sampler.period = period.number;
    sampler.periodic = period.given;
    sampler.trace = options.read("trace", Spec::choice({"preferred", "required", "off"}), "Whether to use tracefs")
                        .choice<TraceNeed>();
    sampler.blockIdleStates =
        options.read("dmaLatency", Spec::flag(true), "Hold /dev/cpu_dma_latency at 0 during a set").flag();
    return sampler;
}

} // namespace rtloop
