// The counter clock, against a kernel and a counter that the test controls.
#include <algorithm>

#include <cstdlib>

#include "Checks.h"
#include "CounterClock.h"

using namespace rtloop;
using namespace rtloop::test;

namespace {

struct Host {
    void pass(Nanos duration) {
        time += duration;
        counts += countsPerNanosecond * static_cast<double>(duration);
    }

    Nanos time = 1000 * second;
    double counts = 5e9;
    double countsPerNanosecond = 2.4454;
    /// An interrupt of this length falls between reading the counter and going on.
    Nanos interruption = 0;
    int kernelReads = 0;
    int counterReads = 0;
};

struct FakeSource {
    std::uint64_t count() const {
        ++host->counterReads;
        const auto value = static_cast<std::uint64_t>(host->counts);
        host->pass(10 + host->interruption);
        return value;
    }
    Nanos now() const {
        ++host->kernelReads;
        host->pass(30);
        return host->time;
    }

    Host* host;
};

struct Trial {
    explicit Trial(bool trusted = true) : clock(trusted, FakeSource{&host}) {}

    /// Cycles at a period, and returns the worst error of a reading.
    Nanos run(int cycles, Nanos period = 100 * microsecond) {
        Nanos worst = 0;
        for (int cycle = 0; cycle < cycles; ++cycle) {
            host.pass(period);
            const Nanos before = host.time;
            const Nanos reading = clock.now();
            worst = std::max({worst, before - reading, reading - host.time});
            clock.keepInStep(reading);
        }
        return worst;
    }

    Host host;
    CounterClock<FakeSource> clock;
};

void followsTheKernelAtAnyCounterRateAndPeriod() {
    for (const double rate : {0.0192, 0.054, 1.0, 2.4454, 5.8}) {
        for (const Nanos period : {microsecond, 100 * microsecond, millisecond, 10 * millisecond}) {
            Trial trial;
            trial.host.countsPerNanosecond = rate;
            const Nanos worst = trial.run(static_cast<int>(100 * millisecond / period), period);
            testOk(worst < 100 && trial.clock.usesCounter(), "%g GHz, every %g s: %d ns off", rate, toSeconds(period),
                   static_cast<int>(worst));
        }
    }
}

void asksTheKernelOnlyBeyondItsReach() {
    Trial trial;
    trial.run(1000);
    const int reads = trial.host.kernelReads;
    trial.clock.now();
    testOk1(trial.host.kernelReads == reads);
    trial.host.pass(2 * millisecond);
    const Nanos reading = trial.clock.now();
    testOk1(reading == trial.host.time && trial.host.kernelReads == reads + 1);
}

void neverTouchesACounterThatTheKernelDistrusts() {
    Trial trial(false);
    testOk1(trial.run(1000) == 0 && trial.host.counterReads == 0 && !trial.clock.usesCounter());
}

void leavesACounterThatJumps() {
    for (const double jump : {-1e9, -5e4, 5e4, 1e12}) {
        Trial trial;
        trial.run(1000);
        trial.host.counts += jump;
        testOk1(trial.run(6) < 2 * millisecond);
        testOk(trial.run(1000) < 100 && trial.clock.usesCounter(), "right again after a jump of %g counts", jump);
    }
}

void followsAKernelClockThatIsSlewed() {
    for (const double slew : {500e-6, -0.08}) {
        Trial trial;
        trial.run(1000);
        trial.host.countsPerNanosecond *= 1 + slew;
        testOk1(trial.run(1000) < 300 + std::fabs(slew) * 700 * microsecond);
        testOk1(trial.run(1000) < 100 && trial.clock.usesCounter());
    }
}

void discardsAComparisonThatWasInterrupted() {
    Trial trial;
    trial.run(1000);
    trial.host.interruption = 40 * microsecond;
    trial.run(100);
    trial.host.interruption = 0;
    testOk1(trial.run(1000) < 100);
}

} // namespace

MAIN(clockTest) {
    return runAll({followsTheKernelAtAnyCounterRateAndPeriod, asksTheKernelOnlyBeyondItsReach,
                   neverTouchesACounterThatTheKernelDistrusts, leavesACounterThatJumps, followsAKernelClockThatIsSlewed,
                   discardsAComparisonThatWasInterrupted});
}
