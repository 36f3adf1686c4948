#include "NrmNetwork.h"

#include <utility>

#include <initHooks.h>
#include <iocInit.h>

#include <mcoreHost.h>
#include <mcorePlacement.h>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

#include "ChosenCpu.h"
#include "Command.h"
#include "Termination.h"

namespace rtloop::nrm {
namespace {

std::vector<Network*>& networks = *new std::vector<Network*>;

std::string listOf(const Ranges& ranges) {
    std::vector<std::string> texts;
    for (const Range range : ranges)
        texts.push_back(RangeText(range).string());
    return texts.empty() ? "nothing" : joined(texts, ",");
}

void requireOwnInterface(const Settings& wanted) {
    for (Network* other : networks)
        if (const Settings& settings = other->protocol().settings();
            settings.interface == wanted.interface && settings.networkId == wanted.networkId)
            throw Error("the network " + other->port().name() + " has interface=" + wanted.interface +
                        " and networkId=" + std::to_string(wanted.networkId) + " already: change one of them");
}

} // namespace

/// A station starts before the loops, and stops after they have written their safe values.
struct NetworkHooks {
    static void announce(initHookState state) {
        // The loops' hook runs before this one, and so their actions come first too.
        static bool watchesSignals = false;
        if (state == initHookAfterIocBuilt)
            forEach(&Network::start);
        else if (state == initHookAfterIocRunning && !std::exchange(watchesSignals, true))
            onTermination(sendLastWrites);
        else if (state == initHookAtShutdown) {
            sendLastWrites();
            forEach(&Network::stopServing);
        }
    }

    /// A signal and the shell may both come here, and neither may end the process before it is done.
    static void sendLastWrites() {
        static auto& mutex = *new Mutex;
        const Lock lock(mutex);
        for (Network* network : networks)
            network->station_->stop();
        for (Network* network : networks)
            network->runner_.reset();
    }

    static void forEach(void (Network::*step)()) {
        for (Network* network : networks) {
            try {
                (network->*step)();
            } catch (const std::exception& error) {
                printMessage("nrm " + network->port().name() + ": ERROR: " + error.what());
            }
        }
    }
};

Network& Network::create(const std::string& name, const std::string& text) {
    if (getIocState() != iocVoid)
        throw Error("iocInit has run: move this line before it");
    Options options(text);
    LoopOptions place;
    if (const Value cpu = options.read("cpu", Spec::integer().range(0, 1023).orWord("last"), "For the thread");
        cpu.given)
        place.cpu = cpu.text.empty() ? cpu.integer() : LoopOptions::lastCpu;
    const unsigned priority =
        options.read("priority", Spec::integer(LoopOptions::defaultPriority + 1).range(0, 99), "EPICS scale").integer();
    const double scan = options.read("scanRate", Spec::number(200).unit("Hz").range(0.1, 10000), "Of I/O Intr").number;
    const Settings settings = Settings::read(options);
    const Threads threads{chosenCpu(place), priority, toNanos(1 / scan)};
    requireOwnInterface(settings);

    auto* const network = new Network(name, std::make_unique<Station>(settings), threads);
    if (networks.empty())
        initHookRegister(NetworkHooks::announce);
    return *networks.emplace_back(network);
}

Network& Network::find(const std::string& name) {
    std::vector<std::string> known;
    for (Network* network : networks) {
        if (sameName(network->port_.name(), name))
            return *network;
        known.push_back(network->port_.name());
    }
    throw Error("no network \"" + name + "\". " +
                (known.empty() ? "nrmCreate must come first." : suggestion(name, known)));
}

const std::vector<Network*>& Network::all() {
    return networks;
}

Network::Network(const std::string& name, std::unique_ptr<Station> station, Threads threads)
    : station_(std::move(station)), threads_(threads), port_(Port::create(name)),
      pvs_(port_.table(), *station_, mutex_) {
    port_.realtimeCpu = threads.cpu;
    port_.report = [this](int level) { return report(level); };
    port_.onUpdate([this] { return update(); });
}

Writer& Network::addWriter(std::uint32_t offset, Type type, std::size_t count, const std::string& user) {
    if (hasStarted_)
        throw Error("the station runs already, and takes no more writers");
    Writer& writer = protocol().addWriter(offset, type, count, user);
    writers_.push_back(RangeText(writer.range()).string() + " " + typeNames()[unsigned(type) - 1] + " <- " + user +
                       (writer.isOwned() ? "" : " (not owned)"));
    return writer;
}

std::string Network::whyNotOwned(Range range) {
    return RangeText(range).string() + " is outside what " + port_.name() + " owns, which is " +
           listOf(protocol().settings().owns) + ": give nrmCreate an owns= that holds it";
}

void Network::start() {
    hasStarted_ = true;
    const std::string& name = port_.name();
    runner_ = std::make_unique<Thread>("nrm-" + name, threads_.priority, [this] {
        if (threads_.cpu >= 0)
            mcore::setAffinity(0, mcore::CpuSet::of(threads_.cpu));
        mcore::prefaultStack();
        station_->run();
    });
    maintainer_ = std::make_unique<PeriodicThread>("nrmCare-" + name, epicsThreadPriorityLow, 100 * millisecond,
                                                   threads_.cpu, [this] { station_->maintain(); });
    if (scans_.empty())
        return;
    scanner_ = std::make_unique<PeriodicThread>("nrmScan-" + name, epicsThreadPriorityScanHigh, threads_.scanPeriod,
                                                threads_.cpu, [this] {
                                                    for (const auto& scan : scans_)
                                                        scan(MonotonicClock::now());
                                                });
}

void Network::stopServing() {
    scanner_.reset();
    maintainer_.reset();
}

Nanos Network::update() {
    const Lock lock(mutex_);
    const std::string problems = station_->problems();
    pvs_.publish(problems);
    if (problems != problemsLogged_)
        printMessage("nrm " + port_.name() + (problems.empty() ? ": all is well again" : ": WARNING: " + problems));
    problemsLogged_ = problems;
    return noTime;
}

std::string Network::report(int level) {
    const Lock lock(mutex_);
    const Settings& settings = protocol().settings();
    const Nanos now = MonotonicClock::now();
    const bool isMaster = settings.role == Role::Master;
    std::string text = "Network " + port_.name() + ": " + (isMaster ? "master " : "slave ") + settings.name + " on " +
                       settings.interface + ", " + stateName(protocol().state(now)) + ", shot " +
                       std::to_string(protocol().shot(now)) + "\n";
    if (isMaster)
        text += "  " + formatNumber(settings.rate, "Hz") + ", shots at " + formatNumber(settings.shotRate, "Hz") +
                ", slaves that answer: " + std::to_string(protocol().liveSlaves()) + "\n";
    if (const std::string problems = station_->problems(); !problems.empty())
        text += "  Problem: " + problems + "\n";
    text += pvs_.describe();
    if (level < 1)
        return text;
    text += "  Frames of up to " + std::to_string(settings.frameBytes) + " bytes, timeout " +
            formatNumber(toSeconds(protocol().timeout()), "s") + ", owns " +
            (isMaster && settings.owns.count == 0 ? "what it writes" : listOf(settings.owns)) + "\n";
    for (const std::string& writer : writers_)
        text += "    " + writer + "\n";
    return text;
}

} // namespace rtloop::nrm
