// A hang is a function that a block or a device calls in mid-cycle: the test is then the watchdog and the rescues.
#include <thread>
#include <utility>

#include "Rig.h"

using namespace rtloop;
using namespace rtloop::test;

namespace {

std::function<void()> inBlock, inRead, inRecovery;

void runOnce(std::function<void()>& planted) {
    if (planted)
        std::exchange(planted, nullptr)();
}

class HangingBlock final : public Block {
    void declare(Declaration&) override {}
    void step(const Cycle&) override { runOnce(inBlock); }
};

class HangingIo final : public Io {
public:
    double output = NAN;
    bool isBroken = false;
    int closes = 0, writes = 0;

private:
    void declare(Declaration& node) override { ao_.declare(node, "ao", 1, "V", ""); }
    void open() override {}
    void close() noexcept override { ++closes; }
    void recover() override { runOnce(inRecovery); }
    bool read(const Cycle&) override {
        runOnce(inRead);
        return !isBroken;
    }
    bool write() override {
        output = ao_[0];
        ++writes;
        return true;
    }

    Actuators ao_;
};

RTLOOP_NODE_TYPE(HangingBlock, "hangs", "");
RTLOOP_NODE_TYPE(HangingIo, "slow", "");

/// daq is at 8, with a ramp of 10 V/s, and slow is at 3.
struct HangRig : Rig {
    explicit HangRig(const std::string& options = "rate=1kHz") : Rig(options) {
        io("slow", "ao0=3", "slow").io("daq", "ao0=8 ao0.ramp=10").block("block", "hangs", "").start().cycle(810);
        supervisor().watch(now - 50 * millisecond);
        cycle();
        next = supervisor().watch(now + 7 * millisecond);
    }

    Supervisor& supervisor() { return loop.supervisor(); }
    double daq() { return device().outputs[0]; }
    HangingIo& slowIo() { return static_cast<HangingIo&>(*loop.nodes()[0]->node); }
    double slow() { return slowIo().output; }

    /// The watchdog looks whenever it has asked to, and the rescues step each millisecond.
    void watchFor(Nanos duration) {
        for (const Nanos end = now + duration; now < end; now += millisecond) {
            while (next <= now + millisecond)
                next = supervisor().watch(next);
            for (Rescue& rescue : supervisor().rescues())
                rescue.step(now);
        }
    }

    void cycleAndWatch(int count) {
        for (int done = 0; done < count; ++done) {
            cycle();
            now -= millisecond;
            watchFor(millisecond);
        }
    }

    Nanos next = noTime;
};

void theRampBeginsAtTheTimeoutAndKeepsItsSlope() {
    HangRig rig;
    inBlock = [&] {
        rig.watchFor(998 * millisecond);
        testOk1(rig.state() == State::Running && rig.slow() == 3);
        rig.watchFor(2 * millisecond);
        testOk1(rig.state() == State::Stalled && rig.slow() == 0 && rig.daq() == 8);
        rig.watchFor(300 * millisecond);
        testNear(rig.daq(), 5, "10 V/s for 0.3 s", 1e-9);
        testNear(rig.signal("daq.ao"), 8, "the hung thread's signals are left alone");
    };
    rig.cycle();
    testNear(rig.daq(), 5, "the cycle that hung writes nothing", 1e-9);
    testRefused("cycles have not resumed", [&] { rig.supervisor().clearFault(); });
    rig.cycleAndWatch(100);
    testOk(rig.state() == State::Fault && std::fabs(rig.daq() - 4) < 0.021, "the loop goes on: %g", rig.daq());

    rig.supervisor().clearFault();
    rig.supervisor().setEnabled(true);
    const double before = rig.daq();
    rig.cycle(10);
    testNear(rig.daq(), before + 0.1, "and comes back along the ramp", 0.0101);
}

void theDeviceThatHangsIsLeftAloneUntilItsCallReturns() {
    HangRig rig;
    inRead = [&] {
        rig.watchFor(2 * second);
        testOk1(rig.slow() == 3 && rig.daq() == 0);
        testContains(rig.fault(), "a call to slow has not returned");
    };
    inBlock = [&] {
        testOk(std::isnan(rig.signal("daq.ai")), "a device that was not read has no valid inputs");
        rig.watchFor(millisecond);
        testOk(rig.slow() == 0, "it is made safe though the thread then hangs elsewhere");
    };
    rig.cycle();
}

void aLoopThatHangsInEveryCycleDoesNotHoldUpTheRamps() {
    HangRig rig;
    inBlock = [&] { rig.watchFor(1100 * millisecond); };
    rig.cycle();
    for (int hang = 0; hang < 4; ++hang) {
        inBlock = [&] { rig.watchFor(350 * millisecond); };
        rig.cycle();
    }
    testOk1(rig.daq() == 0);
}

void outputsThatAreToGoSafeDoNotWaitForALongTimeout() {
    HangRig tripped("rate=1kHz timeout=60s");
    inBlock = [&] {
        tripped.loop.gate().trip("an interlock");
        tripped.watchFor(400 * millisecond);
        testOk1(tripped.slow() == 0 && tripped.fault() == "an interlock");
    };
    tripped.cycle();

    HangRig rig("rate=1kHz timeout=60s");
    inBlock = [&] {
        rig.watchFor(10 * second);
        testOk1(rig.state() == State::Running);
        rig.supervisor().setEnabled(false);
        rig.watchFor(101 * millisecond);
        testOk1(rig.slow() == 0 && rig.state() == State::Stalled);
    };
    rig.cycle();
}

void aLongCycleOfADisabledLoopIsNoFault() {
    HangRig rig("rate=1kHz timeout=60s");
    rig.supervisor().setEnabled(false);
    rig.cycleAndWatch(900);
    inBlock = [&] { rig.watchFor(10 * second); };
    rig.cycle();
    testOk1(rig.state() == State::Disabled);
}

void aRecoveryThatBlocksHoldsOnlyItsDevice() {
    HangRig rig;
    Supervisor& supervisor = rig.supervisor();
    Supervisor::Job job;
    supervisor.recoverThrough([&](Supervisor::Job given) { job = std::move(given); });
    rig.slowIo().isBroken = true;
    rig.cycle();
    std::string refusal;
    testOk1(!supervisor.startClearingFault([&](const std::string& given) { refusal = given; }));
    inRecovery = [&] {
        const int writes = rig.slowIo().writes;
        supervisor.setEnabled(false);
        rig.cycleAndWatch(900);
        testOk1(rig.state() == State::Fault && rig.daq() == 0 && rig.slowIo().writes == writes);
        testRefused("an earlier ClearFault", [&] { supervisor.clearFault(); });
        rig.loop.runner().devices().front().close();
        testOk1(rig.slowIo().closes == 0 && supervisor.isRecovering());
        throw Error("no answer");
    };
    job();
    testOk1(refusal == "slow has not recovered: no answer" && !supervisor.isRecovering());
}

/// Counts the calls that overlap.
class ContestedIo final : public Io {
public:
    std::atomic<int> overlaps{0};
    /// Not atomic: only the owner may touch it.
    unsigned calls = 0;

private:
    void declare(Declaration& node) override {
        ao_.declare(node, "ao", 1, "V", "");
        node.hasMarker = node.wantsAfterCycle = true;
    }
    void open() override {}
    bool read(const Cycle&) override { return call(); }
    bool write() override { return call(); }
    bool mark(bool) override { return call(); }
    void afterCycle(const Cycle&) noexcept override { call(); }

    bool call() {
        const unsigned mine = ++calls;
        for (int look = 0; look < 50; ++look)
            overlaps.fetch_add(static_cast<volatile unsigned&>(calls) != mine ? 1 : 0, std::memory_order_relaxed);
        return true;
    }

    Actuators ao_;
};

RTLOOP_NODE_TYPE(ContestedIo, "contested", "");

void aDeviceThatIsTakenFromARunningThreadHasOneOwner() {
    Rig rig;
    rig.io("daq", "ao0=1", "contested").start();
    rig.loop.gate().trip("a fault");
    Device& device = rig.loop.runner().devices().front();
    std::atomic<bool> done{false};
    std::thread loopThread([&] {
        while (!done)
            rig.cycle();
    });
    for (unsigned round = 0; round < fewerIfEmulated(300); ++round) {
        MonotonicClock::sleepUntil(MonotonicClock::now() + 50 * microsecond);
        device.takeFromNonRt();
        while (!device.hasLoopLeftFromNonRt())
            std::this_thread::yield();
        for (int write = 0; write < 20; ++write)
            device.goSafeFromNonRt(0);
        device.giveBackFromNonRt();
    }
    done = true;
    loopThread.join();
    testOk1(static_cast<ContestedIo&>(device.io()).overlaps == 0);
}

} // namespace

MAIN(hangTest) {
    return runAll({theRampBeginsAtTheTimeoutAndKeepsItsSlope, theDeviceThatHangsIsLeftAloneUntilItsCallReturns,
                   aLoopThatHangsInEveryCycleDoesNotHoldUpTheRamps, outputsThatAreToGoSafeDoNotWaitForALongTimeout,
                   aLongCycleOfADisabledLoopIsNoFault, aRecoveryThatBlocksHoldsOnlyItsDevice,
                   aDeviceThatIsTakenFromARunningThreadHasOneOwner});
}
