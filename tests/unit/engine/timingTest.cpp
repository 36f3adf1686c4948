// The measures and counts, and the simulated plant, on a clock of the test's own.
#include "Rig.h"

using namespace rtloop;
using namespace rtloop::test;

namespace {

void measuresRunBetweenTheirEnds() {
    Rig rig;
    rig.io("daq", "").start();
    rig.wake = 30;
    rig.exec = 7;
    rig.cycle(3);
    rig.wake = 100;
    rig.cycle();
    const Statistics& statistics = rig.collected();
    testNear(statistics.measure(wakeMeasure).mean(), 47.5, "Wake");
    testNear(statistics.measure(execMeasure).max(), 7, "Exec");
    testNear(statistics.measure(responseMeasure).max(), 107, "Response");
    testNear(statistics.measure(jitterMeasure).max(), 70, "Jitter");
    testOk1(statistics.measure(jitterMeasure).count() == 3 && statistics.measure(delayMeasure).count() == 0);
}

void aStallIsMeasuredAgainstTheOldestTick() {
    Rig rig;
    rig.io("daq", "").start().cycle(5);
    rig.cycle(1, 200);
    const Statistics& statistics = rig.collected();
    testOk1(statistics.total().cycles == 6 && statistics.total().missed == 200 &&
            statistics.total().latest.tick == 206);
    testNear(statistics.measure(responseMeasure).max(), 200 * millisecond, "Response");
    testOk1(statistics.recent().missed == 200 && statistics.recent().max == 200 * millisecond);
    testNear(statistics.recent().percentOver, 100.0 / 6, "Recent:Over");

    rig.cycle(6000);
    rig.collected();
    testOk1(statistics.recent().missed == 0 && statistics.recent().max == 0 && statistics.total().missed == 200);
    testNear(statistics.cycleRate(), 1000, "Rate", 1e-6);
}

void resetClearsAllButTheTick() {
    Rig rig;
    rig.io("daq", "").start().cycle(4, 1);
    rig.statistics->reset();
    rig.cycle(2);
    const Statistics& statistics = rig.collected();
    testOk1(statistics.total().cycles == 2 && statistics.total().missed == 0 && statistics.total().latest.tick == 10);
    testOk1(statistics.measure(responseMeasure).count() == 2 && statistics.measure(responseMeasure).max() == 0);
}

void aTickWithoutATimeGivesNoWakeOrResponse() {
    Rig rig("trigger=daq");
    rig.io("daq", "").start();
    for (const Nanos start : {1000, 3000}) {
        rig.loop.runner().execute({}, start);
        rig.loop.runner().account(start + 9, 0);
    }
    const Statistics& statistics = rig.collected();
    for (const LoopMeasure measure : {wakeMeasure, responseMeasure, jitterMeasure})
        testOk(statistics.measure(measure).count() == 0, "no %s", loopMeasureNames[measure]);
    testOk1(statistics.measure(execMeasure).count() == 2 && statistics.recent().max == 9);
}

void blocksAreTimedWhileAnyoneAsks() {
    Rig rig;
    rig.io("daq", "").block("a", "gain", "in=daq.ai0").block("b", "gain", "in=a.out").start().cycle(3);
    Runner& runner = rig.loop.runner();
    testOk1(rig.collected().total().blockTimes.cycles == 0);
    for (const bool on : {true, true, false, false}) {
        runner.timeBlocks(on);
        rig.cycle(2);
    }
    const BlockTimes& times = rig.collected().total().blockTimes;
    testOk1(times.cycles == 6 && times.blocks.size() == 2 && times.blocks[1].max <= times.blocks[1].sum);
    rig.statistics->reset();
    testOk1(times.cycles == 0 && times.blocks[0].sum == 0 && times.blocks[1].max == 0);
}

/// What input 0 reads `ticks` after output 0 stepped to 1, at 1 kHz.
double stepResponse(const std::string& options, int ticks, std::uint64_t missedAtTheEnd = 0) {
    Rig rig;
    rig.io("daq", "ao0=1 " + options, "sim").start().cycle(ticks);
    rig.cycle(1, missedAtTheEnd);
    return rig.signal("daq.ai");
}

void plantsFollowTheirTextbookStepResponses() {
    testOk1(stepResponse("", 0) == 0 && stepResponse("", 1) == 1);
    testOk1(stepResponse("delay=3ms", 3) == 0 && stepResponse("delay=3ms", 4) == 1);
    const double omega = 2 * M_PI * 20;
    testNear(stepResponse("plant=lowpass frequency=20", 9), 1 - std::exp(-omega * 0.009), "lowpass");
    testNear(stepResponse("plant=lowpass frequency=20", 4, 5), 1 - std::exp(-omega * 0.009), "through missed ticks");
    const double zeta = 0.1, root = std::sqrt(1 - zeta * zeta), time = 0.031;
    testNear(stepResponse("plant=resonant frequency=20 q=5", 31),
             1 - std::exp(-zeta * omega * time) * std::sin(root * omega * time + std::acos(zeta)) / root, "resonant");
}

void simDisturbsAndQuantises() {
    testNear(stepResponse("disturbance=0.25", 1), 1.25, "a steady disturbance");
    testNear(stepResponse("disturbance=2 disturbanceFrequency=50", 10), -1, "half a period of a cosine", 1e-9);
    testNear(stepResponse("quantise=1", 1), 3277 * 10.0 / 32768, "the nearest of 65,536 steps");
    testNear(stepResponse("quantise=1 disturbance=20", 1), 32767 * 10.0 / 32768, "full scale");
}

void simNoiseIsSeededAndGaussian() {
    testOk1(stepResponse("noise=1 seed=3", 5) == stepResponse("noise=1 seed=3", 5));
    testOk1(stepResponse("noise=1 seed=3", 5) != stepResponse("noise=1 seed=4", 5));
    Rig rig;
    rig.io("daq", "inputs=4096 noise=0.5", "sim").start().cycle();
    double squares = 0, withinOneSigma = 0;
    for (std::size_t channel = 0; channel < 4096; ++channel) {
        squares += std::pow(rig.signal("daq.ai", channel), 2);
        withinOneSigma += std::fabs(rig.signal("daq.ai", channel)) < 0.5 ? 1 : 0;
    }
    testNear(std::sqrt(squares / 4096), 0.5, "rms", 0.02);
    testNear(withinOneSigma / 4096, 0.683, "share within one sigma", 0.03);
}

} // namespace

MAIN(timingTest) {
    return runAll({measuresRunBetweenTheirEnds, aStallIsMeasuredAgainstTheOldestTick, resetClearsAllButTheTick,
                   aTickWithoutATimeGivesNoWakeOrResponse, plantsFollowTheirTextbookStepResponses,
                   blocksAreTimedWhileAnyoneAsks, simDisturbsAndQuantises, simNoiseIsSeededAndGaussian});
}
