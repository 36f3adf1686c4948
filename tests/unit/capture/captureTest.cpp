// The capture block, cycle by cycle.
#include "PvRig.h"

namespace rtloop::test {
namespace {

struct RampRig : PvRig {
    explicit RampRig(const std::string& options) {
        io("daq", "").block("cap", "capture", "signals=daq.ai[0:1] samples=5 pre=2 " + options);
        serve();
    }
    void shows(const Numbers& wanted, const std::string& cause) {
        publish();
        testOk(pv("cap:Data0").array() == wanted, "the samples around \"%s\"", cause.c_str());
        testContains(pv("cap:Cause").text, cause);
    }
};

void triggers() {
    RampRig rig("mode=rising level=10 arm=1");
    rig.ramp(11);
    rig.publish();
    testOk(rig.pv("cap:State").number == 2 && rig.pv("cap:Number").number == 0, "it waits for the rest");
    rig.ramp(30);
    rig.shows({8, 9, 10, 11, 12}, "daq.ai0 rose to 10");
    testOk1((rig.pv("cap:Tick").array() == Numbers{8, 9, 10, 11, 12}));
    testNear(rig.pv("cap:Time").array()[0], -0.002, "time counts from the trigger");

    rig.write("cap.mode", 2);
    rig.device().inputs[0] = 0;
    rig.ramp(20); // a fall that came before the arming
    rig.press("cap:Arm");
    rig.ramp(2);
    rig.device().inputs[0] = 3;
    rig.ramp(5);
    rig.shows({21, 22, 4, 5, 6}, "fell to 10");

    rig.write("cap.mode", 3);
    rig.write("cap.rearm", 1);
    rig.press("cap:Arm");
    rig.cycle(1, 3);
    rig.ramp(2);
    rig.shows({7, 8, 8, 9, 10}, "missed ticks: 3");
    rig.exec = 1500 * microsecond;
    rig.ramp(3);
    rig.shows({9, 10, 11, 12, 13}, "Response of 1.5 ms");

    rig.press("cap:Disarm");
    rig.ramp(4);
    rig.shows({9, 10, 11, 12, 13}, "Response");
    rig.press("cap:Trigger");
    rig.ramp(3);
    rig.shows({16, 17, 18, 19, 20}, "Trigger");
    testRefused("0 to 4", [&] { rig.write("cap.pre", 5); });
    testRefused("0 to 1", [&] { rig.write("cap.channel", 2); });
}

void postMortemsWaitToBeRead() {
    RampRig rig("keep=3");
    rig.ramp(9);
    for (const char* cause : {"first", "second", "third", "fourth"})
        rig.failAndClear(cause); // all between two updates
    rig.press("cap:Trigger");
    rig.ramp(3);
    rig.shows({8, 9, 10, 11, 12}, "fault: first");
    testOk1(rig.pv("cap:Unread").number == 3 && rig.pv("cap:Dropped").number == 1);
    rig.press("cap:Saved", 1);
    rig.press("cap:Saved", 1);
    rig.press("cap:Release"); // the second has not been shown yet
    rig.shows({14, 15, 16, 17, 18}, "fault: second");
    rig.press("cap:Release");
    rig.shows({26, 27, 28, 29, 30}, "fault: fourth");
    rig.press("cap:Release");
    rig.shows({32, 33, 34, 35, 36}, "Trigger");
}

void aPostMortemHasTheTimeBeforeTheFault() {
    for (const auto& [pre, wanted] : {std::pair{0, Numbers{8, 9, 10, 11, 12}}, {4, Numbers{6, 7, 8, 9, 10}}}) {
        RampRig rig("");
        rig.write("cap.pre", pre);
        rig.ramp(9);
        rig.failAndClear("trip");
        rig.shows(wanted, "fault: trip");
    }
}

void aPostMortemCostsNoCaptureUncounted() {
    RampRig rig("mode=rising level=10 arm=1 rearm=1");
    rig.ramp(12);
    rig.shows({8, 9, 10, 11, 12}, "rose");
    rig.failAndClear("trip");
    rig.shows({11, 12, 13, 14, 15}, "fault: trip");
    testOk1(rig.pv("cap:Dropped").number == 0);
    rig.press("cap:Release");
    rig.shows({8, 9, 10, 11, 12}, "rose");
    testOk1(rig.pv("cap:Number").number == 1);

    rig.failAndClear("again");
    for (const double dropped : {1, 2}) {
        rig.press("cap:Trigger");
        rig.ramp(3);
        rig.shows({17, 18, 19, 20, 21}, "fault: again");
        testOk1(rig.pv("cap:Dropped").number == dropped);
    }
    rig.press("cap:Release");
    rig.shows({26, 27, 28, 29, 30}, "Trigger");

    testDiag("one that has been saved is not shown again");
    rig.press("cap:Saved", rig.pv("cap:Number").number);
    rig.failAndClear("last");
    rig.shows({29, 30, 31, 32, 33}, "fault: last");
    rig.press("cap:Release");
    rig.shows({29, 30, 31, 32, 33}, "fault: last");
}

void noMoreAreHeldThanTheStatedMemoryHasRoomFor() {
    RampRig rig("keep=2");
    rig.ramp(9);
    rig.failAndClear("first");
    rig.failAndClear("second");
    rig.press("cap:Trigger");
    rig.ramp(3);
    rig.shows({8, 9, 10, 11, 12}, "fault: first");
    rig.press("cap:Release"); // the records hold it until the update in which the third comes
    rig.failAndClear("third");
    rig.shows({14, 15, 16, 17, 18}, "fault: second");
    testOk1(rig.pv("cap:Unread").number == 2 && rig.pv("cap:Dropped").number == 1);
}

void stallLeavesAPostMortem() {
    RampRig rig("");
    rig.ramp(20);
    rig.loop.supervisor().watch(rig.now);
    rig.loop.supervisor().watch(rig.now + 2 * second);
    rig.publish(false);
    rig.publish(false);
    rig.shows({16, 17, 18, 19, 20}, "cycles stopped");
    testOk1(rig.pv("cap:Time").array().back() == 0);
}

void slowPublisherLosesCountedSamples() {
    RampRig rig("backlog=10");
    rig.ramp(25);
    rig.publish();
    rig.press("cap:Trigger");
    rig.ramp(3);
    rig.shows({9, 10, 26, 27, 28}, "Trigger");
    testOk1(rig.count("cap:Lost") == 15);
}

void badCapturesAreRefused() {
    const auto refused = [](const std::string& part, const std::string& options) {
        testRefused(part, [&] { Rig().io("daq", "inputs=2000").block("cap", "capture", options).start(); });
    };
    refused("maxMemory is 256", "signals=daq.ai[0:99] samples=10000000");
    refused("1024 elements", "signals=daq.ai");
    refused("daq.ai1 is named twice", "signals=daq.ai[0:2],daq.ai1");
    refused("no signal \"ia0\"", "signals=daq.ia0");
    refused("signals", "");
    refused("0 to 0", "signals=daq.ai0 channel=1");
    refused("publish=none", "signals=daq.ai0 publish=none");
}

} // namespace
} // namespace rtloop::test

MAIN(captureTest) {
    using namespace rtloop::test;
    return runAll({triggers, postMortemsWaitToBeRead, aPostMortemHasTheTimeBeforeTheFault,
                   aPostMortemCostsNoCaptureUncounted, noMoreAreHeldThanTheStatedMemoryHasRoomFor,
                   stallLeavesAPostMortem, slowPublisherLosesCountedSamples, badCapturesAreRefused});
}
