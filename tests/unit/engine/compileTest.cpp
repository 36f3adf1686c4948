#include <unistd.h>
// compile() reports every mistake at once, and touches nothing outside its result.
#include <rtloop/engine/Claim.h>

#include "Compiler.h"
#include "Rig.h"

namespace rtloop::test {
namespace {

int opens = 0;

class ClaimingIo final : public Io {
    void declare(Declaration& node) override {
        ai_.declare(node, "ai", 1, "V", "");
        ao_.declare(node, "ao", 1, "V", "");
    }
    /// Another run of this test may be under way on the host.
    void prepare(Setup& setup) override {
        claim_ = std::make_unique<Claim>("the only output of " + std::to_string(getpid()), setup.owner());
    }
    void open() override { ++opens; }
    bool read(const Cycle&) override { return true; }
    bool write() override { return true; }

    Sensors ai_;
    Actuators ao_;
    std::unique_ptr<Claim> claim_;
};

RTLOOP_NODE_TYPE(ClaimingIo, "claiming", "For this test.");

NodeSpec io(const char* name, const char* type, const char* options) {
    return {NodeKind::Io, name, type, {options}};
}
NodeSpec block(const char* name, const char* type, const char* options) {
    return {NodeKind::Block, name, type, {options}};
}

/// Each of `expected` has a node's name and a part of its text. There must be no other.
void testMistakes(const std::vector<NodeSpec>& nodes, const std::vector<Mistake>& expected) {
    std::vector<Mistake> found;
    try {
        compile({"fb", "rate=1kHz", nodes});
    } catch (const CompileError& error) {
        found = error.mistakes;
        testDiag("%s", error.what());
    }
    testOk(found.size() == expected.size(), "%zu mistakes, expected %zu", found.size(), expected.size());
    for (const Mistake& wanted : expected) {
        const auto matches = [&](const Mistake& each) {
            return each.node == wanted.node && each.text.find(wanted.text) != std::string::npos;
        };
        testOk(std::any_of(found.begin(), found.end(), matches), "%s: %s", wanted.node.c_str(), wanted.text.c_str());
    }
}

void mistakesOfDeclarationAndWiringComeTogether() {
    testMistakes({io("daq", "fake", "ao0=nobody.out"), block("a", "pdi", "in=daq.ai0"),
                  block("b", "gain", "in=daq.ai0 gian=2"), block("c", "gain", "in=daq.ai9"),
                  block("good", "gain", "in=daq.ai0")},
                 {{"daq", "nobody"}, {"a", "pdi"}, {"b", "gian"}, {"c", "ai9"}});
}

void mistakesOfParametersComeTogether() {
    testMistakes({block("a", "lowpass", "in=1 frequency=900Hz"), block("b", "interlock", "in=1"),
                  block("c", "lookup", "in=1 x=[0 0] y=[0 1]")},
                 {{"a", "half the loop's rate"}, {"b", "no limit"}, {"c", "strictly"}});
}

void aMistakeOfWiringHidesNoneOfAParameter() {
    testMistakes({block("a", "gain", "in=nobody.out"), block("b", "lowpass", "in=1 frequency=900Hz")},
                 {{"a", "nobody"}, {"b", "half the loop's rate"}});
}

void whatReadsAFaultyNodeIsNotBlamed() {
    testMistakes({io("daq", "fake", "ao0=b.out"), block("a", "pdi", "in=daq.ai0"), block("b", "gain", "in=a.out")},
                 {{"a", "pdi"}});
}

void nothingIsOpenedOrClaimed() {
    const LoopSpec spec{"test", "rate=1kHz", {io("daq", "claiming", "ao0=1"), io("tx", "send", "in=daq.ai0")}};
    const auto first = compile(spec);
    const auto second = compile(spec);
    testOk(opens == 0, "two programs of one spec have opened nothing");

    Rig live;
    live.io("daq", "ao0=1", "claiming").io("tx", "in=daq.ai0", "send").start();
    testOk(opens == 1 && live.fault().empty(), "a live loop of the same name gets the output and the sender's name");
    testOk(compile(spec) && opens == 1, "it compiles beside that loop too");
    testRefused("the only output", [] { Rig().io("other", "ao0=1", "claiming").start(); });
}

void aProgramRunsWithoutItsDevice() {
    const auto program =
        compile({"fb", "rate=1kHz", {io("daq", "claiming", "ao0=g.out ao0.max=5"), block("g", "gain", "in=2 gain=3")}});
    Cycle cycle;
    cycle.tick = 1;
    cycle.dt = 1e-3;
    cycle.enabled = true;
    program->begin(cycle);
    program->complete(cycle);
    testNear(*program->outputs().driven()[0]->written, 5, "2 times 3, within the limit");
}

} // namespace
} // namespace rtloop::test

MAIN(compileTest) {
    using namespace rtloop::test;
    return runAll({mistakesOfDeclarationAndWiringComeTogether, mistakesOfParametersComeTogether,
                   aMistakeOfWiringHidesNoneOfAParameter, whatReadsAFaultyNodeIsNotBlamed, nothingIsOpenedOrClaimed,
                   aProgramRunsWithoutItsDevice});
}
