// No cycle uses the heap. The random graphs check the other blocks.
#include <rtloop/cblock/rtloopBlock.h>

#include "HeapCalls.h"
#include "Rig.h"

using namespace rtloop;
using namespace rtloop::test;

namespace {

const char* copyInput(const rtloopCycle* cycle) {
    cycle->out[0][0] = cycle->in[0][0];
    return nullptr;
}

void aWholeLoop() {
    const std::size_t atFirst = heapCalls;
    Rig rig;
    rig.io("daq", "rail=10 ao0=ctl.out ao0.ramp=100 ao1=ping.out")
        .io("ring", "outputs=4 disturbance=[1 -1 0.5 0.2] ao=corr.out ao.min=-2 ao.max=2", "sim")
        .io("sim", "plant=resonant noise=0.1 delay=2ms quantise=1 ao0=daq.ai0", "sim")
        .io("tx", "in=daq.ai0", "send")
        .io("rx", "from=test.tx fallback=hold", "receive")
        .block("c", "cCopy", "in=daq.ai0")
        .block("ctl", "pid", "in=c.out ki=1000")
        .block("ping", "echo", "in=daq.ai1")
        .block("beam", "permit", "waveform=daq.ai upstream=1 downstream=1 shot=daq.ai2 threshold=5 maxLoss=1")
        .block("bpm", "mask", "in=ring.ai maxBad=1 frozenAfter=50ms fade=20ms")
        .block("orbit", "stats", "in=bpm.out use=bpm.used")
        .block("wide", "pid", "in=bpm.out kp=[0.1] ki=[20] leak=1 ramp=50ms")
        .block("tones", "multitone",
               "in=wide.out monitors=ring.ai actuators=ring.ao limit=1 amplitude=[0.1 0.1 0 0] "
               "frequency=[50 70 0 0] settle=20ms duration=50ms")
        .block("corr", "switchoff", "in=tones.out")
        .start();
    testOk(heapCalls > atFirst, "the heap is being watched");
    std::size_t inCycles = 0;
    const auto run = [&](double input, std::uint64_t missed = 0) {
        std::fill(rig.device().inputs.begin(), rig.device().inputs.end(), input);
        const std::size_t before = heapCalls;
        rig.cycle(200, missed);
        inCycles += heapCalls - before;
    };
    run(1);
    rig.write("wide.ki", Value::of(std::vector<double>{40, 10, 0, 5}));
    rig.write("bpm.use", Value::of(std::vector<double>{1, 0, 1, 1}));
    run(1);
    rig.write("corr.use", Value::of(std::vector<double>(4, 0)));
    run(1);
    rig.write("tones.start", 1);
    run(1);
    rig.write("ctl.kp", 2);
    rig.write("beam.clearTrip", 1);
    run(-12, 3);
    run(NAN);
    testOk(rig.state() == State::Fault, "it has met a limit, a rail, stalls and a fault");
    rig.loop.supervisor().clearFault();
    run(0);
    testOk(inCycles == 0, "%zu calls in cycles", inCycles);
}

} // namespace

MAIN(heapTest) {
    static const rtloopPort inputs[] = {{"in", "", 0}, {}}, outputs[] = {{"out", "", 0}, {}};
    static rtloopBlock block{};
    block.version = RTLOOP_BLOCK_VERSION;
    block.name = "cCopy";
    block.help = "";
    block.inputs = inputs;
    block.outputs = outputs;
    block.step = copyInput;
    rtloopRegisterBlock(&block);
    return runAll({aWholeLoop});
}
