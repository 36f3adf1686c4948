#include "Checks.h"
#include "FrameTarget.h"
#include "TextTarget.h"

using namespace rtloop;
using namespace rtloop::nrm;
using namespace rtloop::nrm::test;
using namespace rtloop::test;

namespace {

constexpr std::size_t master = 0, first = 1, other = 2;
constexpr Faults everyFault{0.1, 0.1, 0.1, 0.03, 0.03};

/// Each station has a value that changes every cycle, one that spans frames, and one that never changes.
void populate(SimNetwork& net) {
    net.add("role=master rate=1kHz");
    net.add("role=slave owns=0x10000:0x10000");
    net.add("role=slave owns=0x20000:0x10000");
    for (const std::uint32_t owner : {master, first, other}) {
        const std::uint32_t base = owner << 16;
        net.variables.push_back({owner, base, 2, 1});
        net.variables.push_back({owner, base + 0x100, owner == master ? 600U : 100U, 40});
        net.variables.push_back({owner, base + 0x1000, 30, 0});
    }
    net.startAll();
    net.run(300);
}

void expectToHeal(SimNetwork& net, const char* what) {
    net.writes = false;
    net.faults = {};
    net.run(350);
    testOk(net.isIdentical(), "%s: every copy is identical", what);
    testOk(net.wrongReads == 0 && net.validReads > 5000, "%s: %d wrong among %d valid reads", what, int(net.wrongReads),
           int(net.validReads));
    net.writes = true;
}

void aCleanNetworkCarriesAWriteInTwoBroadcasts() {
    SimNetwork net;
    populate(net);
    const Sample sample = net.read(other, net.variables[3]);
    testOk(sample.status == Status::Valid && net.timeAt(other) - sample.writtenAt == SimNetwork::period,
           "a slave's write is one cycle old at another slave");
    testOk(net.longestReply == 254 && net.longestBroadcast == 1514, "frames fill their limits: %zu and %zu",
           net.longestReply, net.longestBroadcast);
    const Counters& counters = net[master].counters;
    testOk1(counters.lost + counters.late + counters.corrupt + counters.dropped == 0 && net[master].liveSlaves() == 2);
    testOk1(net.problems(master).empty() && net.problems(first).empty());
    expectToHeal(net, "no faults");
}

void eachFaultIsCountedAndHeals() {
    struct Case {
        const char* name;
        Faults faults;
        Counter Counters::* counter;
        double share;
    };
    // Of 600 broadcasts. A delayed one counts as late whether or not a later one has passed it.
    for (const Case& each : {Case{"10% loss", {0.1}, &Counters::lost, 0.1},
                             {"duplicates", {0, 0.2}, &Counters::duplicate, 0.2},
                             {"reordering", {0, 0, 0.2}, &Counters::late, 0.2},
                             {"corruption", {0, 0, 0, 0.2}, &Counters::corrupt, 0.2},
                             {"truncation", {0, 0, 0, 0, 0.2}, &Counters::corrupt, 0.2}}) {
        SimNetwork net;
        populate(net);
        net.faults = each.faults;
        net.invalidReads = 0;
        net.run(600);
        testNear(net[first].counters.*each.counter / 600.0, each.share, each.name, 0.05);
        testOk(net[master].counters.*each.counter > 0 && net.invalidReads == 0,
               "%s: the master counts it too, and %d reads were invalid", each.name, int(net.invalidReads));
        expectToHeal(net, each.name);
    }
}

void aLinkGoesDownAndUp() {
    SimNetwork net;
    populate(net);
    net.hosts[first].isLinked = false;
    net.run(90);
    testOk1(net.read(other, net.variables[5]).status == Status::Valid);
    net.run(30);
    testOk1(net.read(other, net.variables[5]).status == Status::Silent);
    testOk1(net.read(other, net.variables[2]).status == Status::Valid);
    testOk1(net.state(first) == State::NoMaster && net.shot(first) == 0 && net[master].liveSlaves() == 1);
    testContains(net.problems(master), "host1 is silent");
    net.hosts[first].isLinked = true;
    expectToHeal(net, "link down and up");
}

void aWriterThatStopsIsWithdrawnEverywhere() {
    for (const std::size_t owner : {master, first}) {
        SimNetwork net;
        populate(net);
        const SimNetwork::Variable& cyclic = net.variables[3 * owner];
        const auto isEverywhere = [&](const SimNetwork::Variable& variable, Status status) {
            return net.read(master, variable).status == status && net.read(first, variable).status == status &&
                   net.read(other, variable).status == status;
        };
        cyclic.writer->setMaxAge(20 * SimNetwork::period);
        net.invalidReads = 0;
        net.run(100);
        net.writes = false;
        net.run(20);
        testOk(net.invalidReads == 0, "the value is valid up to its maxAge");
        net.run(2);
        testOk(isEverywhere(cyclic, Status::Withdrawn), "two broadcasts later it is withdrawn");
        net.run(1500);
        testContains(net.problems(owner), "is withdrawn: test has stopped writing it");
        net.start(owner == master ? other : master);
        net.run(350);
        testOk(isEverywhere(cyclic, Status::Withdrawn), "a station that restarts does not get it back");
        testOk(isEverywhere(net.variables[3 * owner + 2], Status::Valid), "the owner's setting stays valid");
        net.writes = true;
        net.run(2);
        testOk(isEverywhere(cyclic, Status::Valid) && net.wrongReads == 0, "the next write is valid");
    }
}

void framesThatWaitedAreNotFresh() {
    for (const std::size_t frozen : {master, first}) {
        SimNetwork net;
        populate(net);
        net.hosts[frozen].isFrozen = true;
        net.run(300);
        net.hosts[frozen].isFrozen = false;
        expectToHeal(net, "a station that was stopped");
    }
}

void aNewMastersFramesThatWaitedAreNotFresh() {
    for (const bool isRestart : {false, true}) {
        SimNetwork net;
        populate(net);
        net.start(isRestart ? master : first);
        net.hosts[first].isFrozen = true;
        net.run(700);
        net.hosts[first].isFrozen = false;
        net.run(1);
        testOk(net.wrongReads == 0, "%d queued values passed for fresh", int(net.wrongReads));
        expectToHeal(net, "stopped before it heard the master");
    }
}

void aSlaveSaysThatItsTimeoutIsTooShort() {
    SimNetwork net;
    net.add("role=master rate=1kHz");
    net.add("role=slave timeout=2ms");
    net.add("role=slave timeout=3ms");
    net.startAll();
    net.run(200);
    testContains(net.problems(first), "timeout=2 ms is less than three of the master's periods of 1 ms");
    testOk1(net.problems(other).empty());
}

void cyclesAndMissedOnesMakeTheTicks() {
    SimNetwork net;
    populate(net);
    const Counters& counters = net[first].counters;
    const std::uint64_t cycles = counters.cycles;
    net.hosts[first].isLinked = false;
    net.run(7);
    net.hosts[first].isLinked = true;
    net.run(3);
    testOk1(counters.cycles == cycles + 3 && counters.missed == 7 && counters.ticks == cycles + 10);

    const std::uint64_t lost = counters.lost;
    net.hosts[master].isFrozen = true;
    net.run(40);
    net.hosts[master].isFrozen = false;
    net.run(1);
    testOk(counters.missed == 47 && counters.ticks == cycles + 51 && counters.lost == lost,
           "the ticks that a master misses are missed, and no frame is lost");
}

void aRestartedMasterKeepsTheSlavesData() {
    SimNetwork net;
    populate(net);
    const Sample before = net.read(other, net.variables[5]);
    const std::uint64_t lastShot = net.shot(master);
    net.hosts[master].firstShot = 1; // its clock has stepped back
    net.start(master);
    net.run(105);
    testOk(net.read(other, net.variables[5]).count == before.count, "the data is still there");
    expectToHeal(net, "master restarted");
    testOk(net.read(other, net.variables[5]).serial == before.serial, "and was never replaced");
    testOk(lastShot >= 1000 && net.shot(master) > lastShot && net.shot(first) == net.shot(master), "shots go on");
    testOk1(!net[first].hearsSecondMaster(net.timeAt(first)));
}

void shotsThatNoSlaveSawAreNotReused() {
    SimNetwork net;
    populate(net);
    const std::uint64_t before = net.shot(master);
    net.hosts[first].isLinked = net.hosts[other].isLinked = false;
    net.run(1000);
    const std::uint64_t lastShot = net.shot(master);
    testOk(lastShot == before + 50, "50 shots a second");
    net.hosts[first].isLinked = true;
    net.hosts[master].firstShot = before + 1;
    net.start(master);
    while (net.shot(master) == 0 && net.now < 10 * second)
        net.run(1);
    testOk1(net.shot(master) > lastShot);
}

void anythingAtAnyTime() {
    for (const std::uint64_t seed : {2, 3, 4}) {
        SimNetwork net(seed);
        Noise noise(seed);
        populate(net);
        net.faults = everyFault;
        for (int event = 0; event < 14; ++event) {
            const auto host = static_cast<std::size_t>(noise.uniform() * 2.999);
            const double what = noise.uniform();
            if (what < 0.3)
                net.kill(host);
            else if (what < 0.5)
                net.hosts[host].isLinked = false;
            net.run(static_cast<int>(noise.uniform() * 150));
            if (what < 0.3 || what > 0.7)
                net.start(host);
            net.hosts[host].isLinked = true;
            net.run(static_cast<int>(noise.uniform() * 200));
        }
        expectToHeal(net, "all faults, with restarts");
    }
}

void theWholeSpaceReachesALateStation() {
    SimNetwork net;
    net.add("role=master rate=1kHz maxFrame=9014");
    net.add("role=slave");
    std::vector<std::uint32_t> data(spaceBytes / 4), copy(data.size());
    for (std::size_t index = 0; index < data.size(); ++index)
        data[index] = index * 7;
    net.start(master);
    net[master].addWriter(0, Type::U32, data.size(), "test").write(data.data(), data.size(), 0, net.timeAt(master));
    net.run(400);
    net.faults.loss = 0.1;
    net.start(first);
    net.run(1000);
    // One round takes 118 cycles, which is more than the timeout: only the sum keeps it valid.
    int valid = 0;
    for (int step = 0; step < 200; ++step, net.run(1))
        valid += net[first].read(0, Type::U32, 1, nullptr, net.timeAt(first)).status == Status::Valid;
    net[first].read(0, Type::U32, copy.size(), copy.data(), net.timeAt(first));
    testOk(valid == 200 && copy == data, "1 MB through 10%% loss: valid in %d of 200 cycles", valid);
}

void busyWritersStarveNobody() {
    SimNetwork net;
    net.add("role=master rate=1kHz");
    net.add("role=slave owns=0:4096");
    for (std::uint32_t index = 0; index < 20; ++index)
        net.variables.push_back({first, index * 4, 1, 1});
    net.variables.push_back({first, 0x400, 100, 1});
    net.variables.push_back({first, 0x800, 1, 0});
    net.startAll();
    net.run(300);
    net.start(master);
    net.run(500);
    testOk1(net.read(master, net.variables[20]).count > 0 && net.read(master, net.variables[21]).count == 1);
    expectToHeal(net, "more writes than room");
}

void manyStationsJoin() {
    SimNetwork net;
    net.add("role=master rate=1kHz");
    for (std::uint32_t index = 1; index <= 30; ++index)
        net.add("role=slave owns=" + std::to_string(index * 8) + ":8");
    net.variables = {{1, 8, 2, 20}, {30, 240, 2, 0}};
    net.startAll();
    net.run(170);
    net.writes = false;
    net.run(20);
    testOk(net[master].liveSlaves() == 30 && net.isIdentical() && net.wrongReads == 0,
           "30 slaves, more than one frame can name");
}

void anOverlapIsRefusedByName() {
    SimNetwork net;
    populate(net);
    const std::size_t intruder = net.add("");
    net.hosts[intruder].options = "name=late role=slave owns=0x8000:4,0x10000:8";
    net.start(intruder);
    Writer& writer = net[intruder].addWriter(0x10000, Type::U32, 2, "test");
    const std::uint32_t junk[] = {1, 1};
    writer.write(junk, 2, 0, net.timeAt(intruder));
    net.run(10);
    for (const std::size_t host : {master, intruder})
        testContains(net.problems(host),
                     "late is refused: its range 0x10000:8 overlaps 0x10000:65536, which host1 owns");
    testOk1(!writer.write(junk, 2, 0, net.timeAt(intruder)) && net[intruder].counters.dropped == 1);

    net.hosts[first].isLinked = false;
    net.run(300);
    testOk(net.state(intruder) == State::Refused, "the range stays with its silent owner");
    net.hosts[first].isLinked = true;
    net.start(master);
    net.run(400);
    testOk(net.state(intruder) == State::Refused && net.state(first) == State::Online, "and under a new master");

    for (const auto& [options, problem] : {std::pair("name=host2", "another station has that name"),
                                           {"name=late owns=4:4", "overlaps 0x0:8, which host0 owns"}}) {
        net.hosts[intruder].options = std::string("role=slave ") + options;
        net.start(intruder);
        net.run(10);
        testContains(net.problems(intruder), problem);
    }
    expectToHeal(net, "refusals");
}

void aWriteOutsideTheRangesIsDropped() {
    SimNetwork net;
    populate(net);
    const std::uint32_t junk[] = {1, 1};
    testOk1(!net[first].addWriter(0x1fffc, Type::U32, 2, "test").write(junk, 2, 0, 0));
    testOk1(net[first].counters.dropped == 1);
    testRefused("overlaps 0x10000:8, which test writes", [&] { net[first].addWriter(0x10004, Type::U8, 1, "more"); });

    // The master does not rely on the slave's own check.
    Bytes buffer(256);
    FrameWriter frame(buffer.data(), buffer.size());
    frame.add(Source{1, 2});
    frame.addWhole({{{0x20000, 8}, Type::U32, false, 99999}, 0, 0, 0, 8, reinterpret_cast<const std::uint8_t*>(junk)});
    const std::size_t size = frame.finish({Kind::Reply, 0, 1, 2, 205, net.timeAt(master), 1});
    net[master].receive(buffer.data(), size, net.timeAt(master), buffer.data());
    testOk1(net[master].counters.dropped == 1);
    testContains(net.problems(master), "host1 writes 0x20000:8, which it does not own");
    expectToHeal(net, "writes outside");
}

void aSecondMasterRaisesAnAlarm() {
    for (const bool wasCutOff : {false, true}) {
        SimNetwork net;
        populate(net);
        const std::size_t rival = net.add("role=master rate=1kHz");
        net.hosts[rival].firstShot = 1;
        net.hosts[rival].isLinked = !wasCutOff;
        net.start(rival);
        net.run(250);
        net.hosts[rival].isLinked = true;
        net.run(150);
        for (const std::size_t host : {master, first, rival})
            testContains(net.problems(host), "second master");
        testOk1(net.state(rival) == (wasCutOff ? State::Online : State::Standby) &&
                net.shot(first) == net.shot(master));
        net.kill(rival);
        net.run(1100);
        testOk1(net.problems(master).empty() && net.problems(first).empty());
        expectToHeal(net, "second master");
    }
}

void anotherNetworkIsIgnored() {
    SimNetwork net;
    net.add("role=master rate=1kHz networkId=7");
    net.add("role=slave networkId=8");
    net.startAll();
    net.run(200);
    testOk1(net[first].counters.foreign > 90 && net[first].counters.cycles == 0 && net[master].liveSlaves() == 0);
}

void mutatedTextsAreTakenOrRefused() {
    Noise noise(11);
    const auto below = [&](std::size_t limit) { return std::min<std::size_t>(noise.uniform() * limit, limit - 1); };
    constexpr unsigned rounds = fewerIfEmulated(5000);
    unsigned survived = 0;
    TextTarget target;
    for (unsigned round = 0; round < rounds; ++round) {
        std::string text = TextTarget::examples[below(std::size(TextTarget::examples))];
        constexpr std::string_view letters = "0123456789xe-.,:= \t'[$(\xb5";
        for (std::size_t changes = 1 + below(3); changes > 0; --changes)
            text.replace(below(text.size()), below(3), 1, letters[below(letters.size())]);
        survived += target.survives(text);
    }
    testOk(survived == rounds && target.accepted > rounds / 100 && target.accepted < rounds / 2,
           "%u of %u survived, and the parsers took %u", survived, rounds, target.accepted);
}

void mutatedFramesDoNoHarm() {
    FrameTarget target;
    Noise noise(7);
    const auto below = [&](std::size_t limit) { return std::min<std::size_t>(noise.uniform() * limit, limit - 1); };
    constexpr unsigned rounds = fewerIfEmulated(20000);
    unsigned survived = 0;
    for (unsigned round = 0; round < rounds; ++round) {
        Bytes frame = target.examples[below(target.examples.size())];
        for (std::size_t changes = 1 + below(4); changes > 0; --changes)
            frame[below(std::min<std::size_t>(frame.size(), 160))] = below(2) ? below(256) : below(2) * 255;
        if (below(8) == 0)
            frame.resize(below(frame.size() + 40));
        survived += target.survives(frame);
    }
    testOk(survived == rounds && target.accepted > rounds / 10 && target.accepted < rounds * 9 / 10,
           "%u of %u survived, and the parser took %u", survived, rounds, target.accepted);
}

} // namespace

MAIN(nrmNetworkTest) {
    return runAll({aCleanNetworkCarriesAWriteInTwoBroadcasts,
                   eachFaultIsCountedAndHeals,
                   aLinkGoesDownAndUp,
                   aWriterThatStopsIsWithdrawnEverywhere,
                   framesThatWaitedAreNotFresh,
                   aNewMastersFramesThatWaitedAreNotFresh,
                   aSlaveSaysThatItsTimeoutIsTooShort,
                   cyclesAndMissedOnesMakeTheTicks,
                   aRestartedMasterKeepsTheSlavesData,
                   shotsThatNoSlaveSawAreNotReused,
                   anythingAtAnyTime,
                   theWholeSpaceReachesALateStation,
                   busyWritersStarveNobody,
                   manyStationsJoin,
                   anOverlapIsRefusedByName,
                   aWriteOutsideTheRangesIsDropped,
                   aSecondMasterRaisesAnAlarm,
                   anotherNetworkIsIgnored,
                   mutatedTextsAreTakenOrRefused,
                   mutatedFramesDoNoHarm});
}
