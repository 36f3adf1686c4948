// The excite block, cycle by cycle.
#include <complex>

#include "Rig.h"

namespace rtloop::test {
namespace {

/// A gain of -0.5 around one tick of delay, so L = 0.5 / z.
struct ToneRig : Rig {
    ToneRig() {
        io("daq", "ao0=exc.out").block("ctl", "gain", "in=daq.ai0 gain=-0.5 offset=1");
        block("exc", "excite", "in=ctl.out limit=0.2 amplitude=0.1 frequency=50Hz lease=1s").start();
    }
    /// Returns the largest tone.
    double run(int cycles, std::uint64_t missed = 0) {
        double largest = 0;
        for (int done = 0; done < cycles; ++done) {
            cycle(1, missed);
            device().inputs[0] = device().outputs[0];
            largest = std::max(largest, std::fabs(signal("exc.tone")));
        }
        return largest;
    }
    double result(std::size_t index) { return signal("exc.result", index); }
};

void toneMeasuresTheLoop() {
    ToneRig rig;
    testOk(rig.run(50) == 0, "no tone before the start");
    rig.write("exc.start", 1);
    testNear(rig.run(260), 0.1, "the tone's peak", 1e-9);
    rig.run(1, 3);
    rig.run(400);
    const std::complex<double> loop =
        -std::complex(rig.result(3), rig.result(4)) / std::complex(rig.result(5), rig.result(6));
    testNear(std::abs(loop - std::polar(0.5, -2 * M_PI * 50 / 1000)), 0, "L, with a missed tick left out", 1e-9);
    testOk(rig.result(1) == 1 && rig.result(7) > 0.999999 && rig.result(8) == 0 && rig.run(50) == 0, "then it ends");
    testRefused("0 to 0.2", [&] { rig.write("exc.amplitude", 0.3); });
    testRefused("half the rate", [&] { rig.write("exc.frequency", 500); });
}

void toneEndsByItself() {
    ToneRig rig;
    rig.write("exc.settle", 100);
    rig.write("exc.start", 1);
    rig.run(900);
    rig.write("exc.renew", 1);
    rig.run(900);
    testOk(rig.run(130) > 0.09 && rig.run(100) == 0 && rig.result(1) == 4, "a lease after it was last renewed");
    rig.write("exc.start", 1);
    rig.run(105);
    rig.loop.supervisor().setEnabled(false);
    const double whileDisabled = rig.run(1);
    rig.loop.supervisor().setEnabled(true);
    testOk(whileDisabled == 0 && rig.run(100) == 0 && rig.result(1) == 3, "and for good when the loop is disabled");
}

} // namespace
} // namespace rtloop::test

MAIN(exciteTest) {
    using namespace rtloop::test;
    return runAll({toneMeasuresTheLoop, toneEndsByItself});
}
