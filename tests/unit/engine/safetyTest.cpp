#include <thread>
#include <utility>

#include "Rig.h"

using namespace rtloop;
using namespace rtloop::test;

namespace {

/// Adds up its input, or does what the test has planted.
class Accumulator final : public Block {
public:
    static inline std::function<void()> planted;

private:
    void declare(Declaration& node) override {
        node.input(in_, "in", "");
        node.output(out_, "out", "");
    }
    void prepare(Setup& setup) override { setup.keep(sum_); }
    void step(const Cycle&) override {
        out_.set(sum_ += in_.value());
        if (planted)
            std::exchange(planted, nullptr)();
    }

    Input in_;
    Output out_;
    double sum_ = 0;
};

RTLOOP_NODE_TYPE(Accumulator, "accumulator", "");

double output(Rig& rig, const char* device = "daq") {
    return rig.device(device).outputs[0];
}

/// clearFault() borrows a failed device from a loop that keeps cycling.
void clearFaultWhileCycling(Rig& rig) {
    std::atomic<bool> done{false};
    std::thread loopThread([&] {
        for (; !done; std::this_thread::yield())
            rig.cycle();
    });
    const std::shared_ptr<void> join(nullptr, [&](void*) {
        done = true;
        loopThread.join();
    });
    rig.loop.supervisor().clearFault();
}

void outputsAreSafeFromOpeningUntilEnabled() {
    Rig rig;
    rig.io("daq", "ao0=3 ao0.safe=-1 ao1.safe=2").start(false);
    testOk1(rig.device().outputs == std::vector<double>({-1, 2}));
    rig.cycle(3);
    testOk1(output(rig) == -1 && rig.state() == State::Disabled);
    rig.loop.supervisor().setEnabled(true);
    rig.cycle();
    testOk1(output(rig) == 3 && rig.state() == State::Running);
    rig.loop.supervisor().setEnabled(false);
    rig.cycle();
    testNear(output(rig), -1, "after disabling");
}

void limitsClampAndMustFitTheDevice() {
    Rig rig;
    rig.io("daq", "ao=daq.ai[0:1] ao0.min=-1 ao0.max=2V").start();
    rig.device().inputs = {50, 50, 0, 0};
    rig.cycle();
    testOk1(rig.device().outputs == std::vector<double>({2, 10}));
    testRefused("ao0.safe=0 is outside", [] { Rig().io("daq", "ao0.min=1").start(); });
    testRefused("ao0.safe=11 is outside", [] { Rig().io("daq", "ao0.safe=11").start(); });
    testRefused("ao1.max=12 is beyond the device", [] { Rig().io("daq", "ao1.max=12").start(); });
    testRefused("is above", [] { Rig().io("daq", "ao0.min=1 ao0.max=-1").start(); });
    testRefused("scale=0", [] { Rig().io("daq", "ao1.scale=0"); });
}

void aRampHasItsSlopeEvenAfterAStallOrWithoutTicks() {
    Rig rig;
    rig.io("daq", "ao0=8 ao0.ramp=10").start().cycle(810);
    rig.loop.supervisor().setEnabled(false);
    rig.cycle(100);
    testNear(output(rig), 7, "10 V/s for 0.1 s", 1e-9);
    rig.cycle(1, 500);
    testOk(output(rig) > 6.5 && !rig.loop.runner().settled(), "a stall makes no step: %g", output(rig));
    for (int pass = 1; pass <= 70; ++pass)
        rig.loop.runner().idle(rig.now + 10 * millisecond * pass);
    testOk1(output(rig) == 0 && rig.loop.runner().settled());

    Rig restarted;
    restarted.io("daq", "foundAt=5 ao.ramp=250").start(false);
    testOk(output(restarted) == 0 && restarted.device().writes == 21, "opening ramps down from where it was found");
}

void aRampWaitsWhileWritesAreRefused() {
    Rig rig;
    rig.io("daq", "ao0=8 ao0.ramp=10").start().cycle(810);
    rig.device().failsToWrite = true;
    rig.cycle(15);
    rig.device().failsToWrite = false;
    rig.cycle(11);
    testNear(output(rig), 7.9, "after a glitch, ten steps of 10 mV", 1e-9);

    rig.device().failsToWrite = true;
    rig.cycle(500);
    testOk(rig.loop.runner().settled(), "shutdown does not wait for a dead device");
    rig.device().failsToWrite = false;
    rig.cycle(11);
    testNear(output(rig), 7.9, "after an outage, nothing until it has reopened", 1e-9);
    rig.loop.runner().devices().front().recoverFromNonRt();
    rig.cycle(11);
    testNear(output(rig), 7.79, "then ten steps from the one that was refused", 1e-9);
}

void holdKeepsTheLastGoodValueAndInventsNone() {
    Rig rig;
    rig.io("daq", "ao0=daq.ai0 ao0.safe=hold").start(false).cycle();
    testOk(std::isnan(output(rig)), "nothing is written before the loop has run");
    rig.loop.supervisor().setEnabled(true);
    rig.device().inputs[0] = 4;
    rig.cycle();
    rig.device().inputs[0] = NAN;
    rig.cycle(2);
    testOk1(output(rig) == 4 && rig.state() == State::Fault);
}

void oneValueThatIsNotFiniteKeepsAllFromBeingWritten() {
    for (const double bad : {NAN, INFINITY}) {
        Rig rig;
        rig.io("first", "ao0=5 ao0.safe=hold foundAt=1").io("daq", "ao1=daq.ai0").start();
        rig.device().inputs[0] = bad;
        rig.cycle();
        testOk1(output(rig, "first") == 1 && rig.device().outputs[1] == 0);
        testContains(rig.fault(), "daq: ao1 was given");
    }
}

void aFaultLatchesItsFirstCauseAndClearingLeavesTheLoopDisabled() {
    Rig rig;
    rig.io("daq", "ao0=sum.out").block("sum", "accumulator", "in=daq.ai0").start();
    rig.device().inputs[0] = NAN;
    rig.cycle();
    rig.device().inputs[0] = 1;
    rig.loop.gate().trip("a later cause");
    rig.cycle(2);
    testContains(rig.fault(), "not finite");
    testRefused("clear the fault first", [&] { rig.loop.supervisor().setEnabled(true); });
    rig.loop.supervisor().clearFault();
    testOk1(rig.state() == State::Disabled && rig.fault().empty());
    rig.loop.supervisor().setEnabled(true);
    rig.cycle();
    testNear(output(rig), 1, "the NaN has left the block's state");
}

void aFailedDeviceDoesNotKeepTheOthersFromGoingSafe() {
    Rig rig;
    rig.io("before", "ao0=1").io("daq", "ao0=2").io("after", "ao0=3").start().cycle();
    rig.device().failsToWrite = true;
    rig.cycle();
    testOk1(output(rig, "before") == 0 && output(rig, "after") == 0);
    testContains(rig.fault(), "daq: write failed");
    rig.device().failsToWrite = false;
    rig.cycle();
    testNear(output(rig), 0, "the failed device is tried again");

    Rig unopened;
    unopened.io("daq", "failsToOpen=1").io("after", "ao0.safe=2");
    testRefused("daq: no such board", [&] { unopened.start(); });
    testNear(output(unopened, "after"), 2, "a device after one that would not open");
}

void aFailedReadGoesSafeInThatCycleAndRecovers() {
    Rig rig;
    rig.io("daq", "ao0=2").start().cycle();
    rig.device().failsToRead = true;
    rig.cycle();
    testOk1(output(rig) == 0 && std::isnan(rig.signal("daq.ai")));
    testRefused("daq has not recovered: no such board", [&] { clearFaultWhileCycling(rig); });
    testContains(rig.fault(), "read failed");
    rig.device().failsToRead = false;
    clearFaultWhileCycling(rig);
    rig.cycle();
    testOk1(rig.state() == State::Disabled && rig.device().opens == 2 && rig.signal("daq.ai") == 0);
}

void aClearFaultThatTimesOutLeavesTheDeviceToTheLoop() {
    Rig rig;
    rig.io("daq", "ao0=8").start().cycle();
    rig.device().failsToRead = true;
    rig.cycle();
    rig.device().failsToRead = false;
    testRefused("does not respond", [&] { rig.loop.supervisor().clearFault(); });
    rig.device().outputs[0] = 5;
    rig.cycle();
    testNear(output(rig), 0, "a thread that resumes still writes to the device");
}

void missesTripOnlyInARowAndOnlyIfAsked() {
    Rig tolerant;
    tolerant.io("daq", "ao0=1").start().cycle(10, 100);
    testOk1(tolerant.state() == State::Running);

    Rig rig("rate=1kHz maxMissed=3");
    rig.io("daq", "ao0=1").start().cycle(2, 1);
    rig.cycle();
    rig.cycle(1, 2);
    testOk1(output(rig) == 1);
    rig.cycle(1, 1);
    testOk1(output(rig) == 0);
    testContains(rig.fault(), "3 ticks were missed in a row");
}

void aDisabledLoopComputesButDoesNotIntegrate() {
    Rig rig;
    rig.io("daq", "ao0=ctl.out").block("ctl", "pid", "in=daq.ai0 setpoint=1 ki=100").start(false).cycle(50);
    testOk1(rig.signal("ctl.error") == 1 && rig.signal("ctl.out") == 0 && rig.collected().total().cycles == 50);
    rig.loop.supervisor().setEnabled(true);
    rig.cycle(10);
    testNear(output(rig), 1, "ki * error * 10 ms, give or take the first step", 0.1001);
}

void enablingAgainBetweenTwoTicksMakesNoBump() {
    Rig rig;
    rig.io("daq", "ao0=ctl.out").block("ctl", "pid", "in=daq.ai0 setpoint=1 ki=100").start().cycle(50);
    rig.loop.supervisor().setEnabled(false);
    rig.loop.runner().idle(rig.now);
    rig.loop.supervisor().setEnabled(true);
    rig.cycle(3);
    testNear(output(rig), 0.1, "it starts again from the safe value");
}

void aCycleThatHungOrThrewWritesOnlySafeValues() {
    Rig rig;
    rig.io("daq", "ao0=sum.out").block("sum", "accumulator", "in=1").start().cycle();
    Supervisor& supervisor = rig.loop.supervisor();
    Accumulator::planted = [&] {
        supervisor.watch(rig.now);
        supervisor.watch(rig.now + second);
        testOk(rig.state() == State::Running, "the timeout has not passed");
        supervisor.watch(rig.now + second + 1);
        testOk1(rig.state() == State::Stalled && !supervisor.status().cycling);
        testRefused("cycles have not resumed", [&] { supervisor.clearFault(); });
    };
    rig.cycle();
    testOk1(output(rig) == 0);
    rig.cycle(1, 1000);
    supervisor.watch(rig.now);
    testOk1(rig.state() == State::Fault);

    supervisor.clearFault();
    supervisor.setEnabled(true);
    Accumulator::planted = [] { throw Error("out of order"); };
    rig.cycle();
    testOk1(output(rig) == 0 && rig.fault() == "sum: out of order");
}

void aLoopThatWasFrozenWithItsWatchdogTripsItself() {
    Rig rig;
    rig.io("daq", "ao0=1").start().cycle();
    rig.cycle(1, 1500);
    testOk1(output(rig) == 0);
    testContains(rig.fault(), "cycles stopped for 1.501 s");
}

} // namespace

MAIN(safetyTest) {
    return runAll({aRampWaitsWhileWritesAreRefused, enablingAgainBetweenTwoTicksMakesNoBump,
                   outputsAreSafeFromOpeningUntilEnabled, limitsClampAndMustFitTheDevice,
                   aRampHasItsSlopeEvenAfterAStallOrWithoutTicks, holdKeepsTheLastGoodValueAndInventsNone,
                   oneValueThatIsNotFiniteKeepsAllFromBeingWritten,
                   aFaultLatchesItsFirstCauseAndClearingLeavesTheLoopDisabled,
                   aFailedDeviceDoesNotKeepTheOthersFromGoingSafe, aFailedReadGoesSafeInThatCycleAndRecovers,
                   aClearFaultThatTimesOutLeavesTheDeviceToTheLoop, missesTripOnlyInARowAndOnlyIfAsked,
                   aDisabledLoopComputesButDoesNotIntegrate, aCycleThatHungOrThrewWritesOnlySafeValues,
                   aLoopThatWasFrozenWithItsWatchdogTripsItself});
}
