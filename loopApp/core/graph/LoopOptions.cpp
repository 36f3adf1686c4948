#include <rtloop/engine/LoopOptions.h>

#include <rtloop/options/Error.h>
#include <rtloop/options/Numbers.h>

namespace rtloop {

LoopOptions LoopOptions::read(Options& options) {
    LoopOptions loop;
    const Value rate = options.read("rate", Spec::number().unit("Hz").range(0.01, 2e6),
                                    "Ticks per second. With a trigger it is the nominal rate, and optional");
    loop.rate = rate.given ? rate.number : 0;
    loop.trigger =
        options.read("trigger", Spec::text().length(1, 60), "The device that clocks the loop, in place of a timer")
            .text;
    loop.phase = toNanos(options
                             .read("phase", Spec::number(0).unit("s").range(0, 100),
                                   "Delay of the ticks relative to other loops of this rate; less than a period")
                             .number);
    loop.clock = options
                     .read("clock", Spec::choice({"monotonic", "tai"}),
                           "Tick together with the loops of this host, or with those of all hosts that share CLOCK_TAI")
                     .choice<TickClock>();

    const Value cpu = options.read("cpu", Spec::integer().range(0, 1023).orWord("last"),
                                   "The CPU to pin the thread to; `last` is the highest that the IOC was started on");
    if (cpu.given)
        loop.cpu = cpu.text.empty() ? cpu.integer() : lastCpu;
    const Value priority =
        options.read("priority", Spec::integer(defaultPriority).range(0, 99), "Thread priority, on the EPICS scale");
    if (priority.given)
        loop.priority = priority.integer();
    const Value wait = options.read("wait", Spec::choice({"sleep", "hybrid", "spin"}, 1),
                                    "How to wait for a tick. A loop that is triggered or not pinned sleeps by default");
    if (wait.given)
        loop.wait = wait.choice<WaitMode>();
    loop.budget = options
                      .read("budget", Spec::number(60).unit("%").range(1, 90),
                            "Largest fraction of the period by which `hybrid` may wake early and spin")
                      .number /
                  100;

    loop.enable =
        options.read("enable", Spec::flag(), "Drive the outputs from the start. A restart then clears a trip").flag();
    loop.maxMissed =
        options
            .read("maxMissed", Spec::integer(0).atLeast(0), "Fault after this many missed ticks in a row; 0 never does")
            .integer();
    const Value timeout = options.read("timeout", Spec::number(1).unit("s").range(1e-3, 86400),
                                       "Fault when cycles stop for longer. The default is at least ten periods");
    loop.timeout = std::max(toNanos(timeout.number), timeout.given ? 0 : 10 * loop.period());
    loop.realtime = options
                        .read("realtime", Spec::choice({"preferred", "required", "off"}),
                              "`required` never runs without real-time conditions; `off` asks for none")
                        .choice<RealtimeNeed>();
    loop.blockIdleStates = options
                               .read("dmaLatency", Spec::flag(true),
                                     "Hold /dev/cpu_dma_latency at 0, which keeps CPUs out of deep idle states")
                               .flag();
    loop.hasGuardian = options
                           .read("guardian", Spec::flag(true),
                                 "Start a process that takes the outputs safe if the IOC crashes, is killed or stops")
                           .flag();
    return loop;
}

void LoopOptions::check() const {
    if (rate == 0 && trigger.empty())
        throw Error("a loop needs a clock: give rate=, as in rate=1kHz, or trigger=NODE");
    if (!trigger.empty() && (phase != 0 || clock != TickClock::Monotonic))
        throw Error(std::string(phase != 0 ? "phase=" : "clock=tai") + " places the ticks of a timer, and " + trigger +
                    " clocks this loop: leave it out, or trigger=");
    if (phase != 0 && phase >= period())
        throw Error("phase=" + formatNumber(toSeconds(phase), "s") + " is too long. Accepted: less than the period, " +
                    formatNumber(1 / rate, "s") + ".");
    if (timeout < 2 * period())
        throw Error("timeout=" + formatNumber(toSeconds(timeout), "s") + " is too short. Accepted: two periods, " +
                    formatNumber(toSeconds(2 * period()), "s") + ", or more.");
    if (wait == WaitMode::Hybrid && !trigger.empty())
        throw Error("wait=hybrid cannot foresee a trigger. Accepted with trigger=: sleep, spin.");
    if (wait == WaitMode::Spin && !cpu)
        throw Error("wait=spin takes a whole CPU, so it needs cpu= to name one");
    if (realtime == RealtimeNeed::Off && priority)
        throw Error("priority= has no effect with realtime=off: leave one of them out");
}

} // namespace rtloop
