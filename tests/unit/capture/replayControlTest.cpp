// A replay is bit-exact across all that the engine does to controllers, wherever its checkpoint falls.
#include "LayoutLoop.h"
#include "ReplayFile.h"

namespace rtloop::test {
namespace {

constexpr int samples = 900;

void addLaw(PvRig& rig) {
    rig.block("smooth", "lowpass", "in=daq.ai0 frequency=100")
        .block("ref", "limit", "in=1 slew=20")
        .block("a", "pid", "in=smooth.out setpoint=ref.out kp=0.5 ki=60 kd=0.001")
        .block("error", "sum", "in=ref.out,daq.ai0 weights=[1 -1]")
        .block("b", "statespace", "in=error.out a=1 b=0.05 c=1")
        .block("p", "pid", "in=daq.ai0 setpoint=1 kp=1")
        .block("w", "switch", "in=a.out,b.out,p.out")
        .block("n", "notch", "in=w.out frequency=200")
        .block("bent", "lookup", "in=n.out x=[-4 0 1 4] y=[-5 0 1.1 6]")
        .block("guard", "interlock", "in=daq.ai1 high=1");
    rig.block("cap", "capture",
              "signals=daq.ao0,a.out,a.integral,a.saturated,b.out,p.out,ref.out,guard.tripped,daq.ai0 pre=0 onFault=0 "
              "samples=" +
                  std::to_string(samples));
}

/// The plant halves its distance to the output in each cycle. The capture is triggered after `lead` cycles.
void runEventfully(PvRig& rig, int lead) {
    FakeIo& daq = rig.device();
    double plant = 0, disturbance = 0;
    const auto run = [&](int cycles, std::uint64_t missed = 0) {
        for (int done = 0; done < cycles; ++done) {
            daq.inputs[0] = plant + disturbance;
            rig.cycle(1, missed);
            plant += (daq.outputs[0] - plant) / 2;
        }
        rig.publish();
    };
    // So that the checkpoints fall into limits, rails, ramps and fades.
    for (int done = 0; done < lead; done += 10) {
        disturbance = done % 170 < 60 ? -2 : done % 170 < 100 ? 5 : 0;
        rig.loop.supervisor().setEnabled(done % 230 != 0);
        if (done % 70 == 0)
            rig.write("w.select", done / 70 % 3);
        run(10);
    }
    rig.loop.supervisor().setEnabled(true);
    rig.write("w.select", 0);
    rig.press("cap:Trigger");
    disturbance = -2; // more than the output can make up
    run(150);
    disturbance = 5; // beyond the rail
    run(40);
    disturbance = 0;
    run(1, 30);
    for (const int select : {1, 2, 0}) {
        rig.write("w.select", select);
        run(70);
    }
    rig.write("a.kp", 0.2);
    run(20);
    rig.loop.supervisor().setEnabled(false);
    run(10);
    rig.loop.supervisor().setEnabled(true);
    run(80);
    daq.inputs[1] = 2;
    run(1);
    daq.inputs[1] = 0;
    run(80);
    rig.loop.supervisor().clearFault();
    run(1);
    rig.loop.supervisor().setEnabled(true);
    run(samples);
}

void replayIsExact(int lead) {
    testDiag("triggered after %d cycles", lead);
    const std::string output = "ao0=bent.out ao0.min=-2 ao0.max=2 ao0.ramp=50 ao0.slew=300";
    PvRig live;
    live.io("daq", "rail=3 " + output);
    addLaw(live);
    live.serve();
    runEventfully(live, lead);
    const auto reached = [&](const char* data, double value) {
        const Numbers values = live.pv(data).array();
        return std::count(values.begin(), values.end(), value) > 0;
    };
    testOk(reached("cap:Data0", 2) && reached("cap:Data3", 1), "the capture has a saturation");
    testOk(reached("cap:Data8", 3) && reached("cap:Data7", 1), "a rail and a trip");
    testOk(live.state() == State::Running, "and the loop runs again");
    const ReplayFile file(live.pv("cap:Image").array());

    PvRig again;
    again.io("daq", file.option() + output, "replay");
    addLaw(again);
    again.serve();
    for (int part = 0; part < 30; ++part) {
        again.cycle(100);
        again.publish();
    }
    testOk(again.pv("daq:Done").flag() && again.count("daq:Played") >= samples && again.count("daq:Differences") == 0,
           "no difference in %d cycles %s", int(again.count("daq:Played")),
           again.pv("daq:FirstDifference").text.c_str());
}

void replaysAreExact() {
    for (int lead = 0; lead < 4000; lead += 370)
        replayIsExact(lead);
}

/// The checkpoint falls into fades, ramps, a frozen reading or a burst of tones, as `lead` has it.
void anOrbitIsReplayed(int lead) {
    const std::string outputs = "ao=corr.out ao.min=-2 ao.max=2 ao.slew=50";
    const auto addBlocks = [](PvRig& rig) {
        rig.block("bpm", "mask", "in=daq.ai[0:2] maxBad=1 frozenAfter=15ms fade=25ms")
            .block("orbit", "stats", "in=bpm.out use=bpm.used")
            .block("level", "pid", "in=orbit.mean kp=1 ki=1")
            .block("inverse", "matrix", "in=bpm.out matrix=[1 0 0.5; 0 1 0.5]")
            .block("ctl", "pid", "in=inverse.out kp=[0.1] ki=[20 30] leak=2 ramp=35ms")
            .block("tones", "multitone",
                   "in=ctl.out monitors=daq.ai actuators=daq.ao limit=1 amplitude=[0.1 0.1] "
                   "frequency=[20 30] settle=20ms duration=20ms")
            .block("corr", "switchoff", "in=tones.out")
            .block("cap", "capture",
                   "signals=daq.ao0,daq.ao1,orbit.rms,level.out,bpm.bad,ctl.ramping pre=0 samples=300");
        rig.serve();
    };
    PvRig live;
    live.io("daq", outputs);
    addBlocks(live);
    for (int cycle = 0; cycle < lead + 400; ++cycle) {
        const int phase = cycle % 200;
        const double turn = cycle / 200 % 2;
        for (int input = 0; input < 3; ++input)
            if (input != 2 || phase < 10 || phase > 40)
                live.device().inputs[input] = std::sin(0.05 * cycle + input);
        if (phase == 20) {
            live.write("ctl.ki", Value::of(Numbers{10 + 30 * turn, 5}));
            live.write("ctl.setpoint", 0.5 - turn);
        }
        if (phase == 70 || phase == 100)
            live.write("bpm.use", Value::of(Numbers{phase == 70 ? 0.0 : 1.0, 1, 1}));
        if (phase == 110 || phase == 190)
            live.write("corr.use", Value::of(Numbers(2, phase == 110 ? 0 : 1)));
        if (phase == 120)
            live.write("tones.start", 1);
        if (cycle == lead)
            live.press("cap:Trigger");
        live.cycle();
        live.publish();
    }
    testOk(live.state() == State::Running, "the orbit feedback runs");
    const ReplayFile file(live.pv("cap:Image").array());

    PvRig again;
    again.io("daq", file.option() + outputs, "replay");
    addBlocks(again);
    for (int part = 0; part < 30; ++part) {
        again.cycle(100);
        again.publish();
    }
    testOk(again.pv("daq:Done").flag() && again.count("daq:Played") >= 300 && again.count("daq:Differences") == 0,
           "no difference in an orbit after %d cycles %s", lead, again.pv("daq:FirstDifference").text.c_str());
}

void orbitsAreReplayed() {
    for (int lead = 0; lead < 4000; lead += 370)
        anOrbitIsReplayed(lead);
}

/// Single numbers are no vectors, and one name may begin with another.
void layoutsAreReplayed() {
    const std::string options = "x1.scale=2 x10.rails=[-9, 9] y1=ctl.out y1.max=50 y10=again.out";
    const auto addBlocks = [](PvRig& rig) {
        rig.block("ctl", "pid", "in=net.x1 setpoint=net.x10 kp=1 ki=100")
            .block("again", "gain", "in=net.y1 gain=2")
            .block("cap", "capture", "signals=net.y1,net.y10,net.stale pre=0 samples=100");
        rig.serve();
    };
    PvRig live;
    live.io("net", "rx='_:u8=valid x1:i8 x10:i8' tx='y1:i8 y10:f32' fallback=hold " + options, "bytes");
    addBlocks(live);
    std::vector<std::uint8_t>& packet = static_cast<BytesIo&>(*live.loop.nodes()[0]->node).packet;
    packet = {1, 0, 0};
    live.cycle(5);
    live.press("cap:Trigger");
    for (std::uint8_t cycle = 0; cycle < 120; ++cycle) {
        packet = {cycle % 7 != 3, 1, static_cast<std::uint8_t>(cycle / 5)};
        live.cycle();
        live.publish();
    }
    const Numbers written = live.pv("cap:Data0").array();
    testOk(std::count(written.begin(), written.end(), 50) > 0, "the capture has a saturation");
    const ReplayFile file(live.pv("cap:Image").array());

    PvRig again;
    again.io("net", file.option() + options, "replay");
    addBlocks(again);
    again.cycle(300);
    again.publish();
    testOk(again.pv("net:Done").flag() && again.count("net:Played") >= 100 && again.count("net:Differences") == 0,
           "no difference with a layout %s", again.pv("net:FirstDifference").text.c_str());
}

} // namespace
} // namespace rtloop::test

MAIN(replayControlTest) {
    using namespace rtloop::test;
    return runAll({replaysAreExact, orbitsAreReplayed, layoutsAreReplayed});
}
