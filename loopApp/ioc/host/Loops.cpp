#include "Loops.h"

#include <utility>

#include <epicsExit.h>
#include <initHooks.h>
#include <iocInit.h>

#include <rtloop/options/Names.h>

#include "Command.h"
#include "HandsOver.h"
#include "LoopReport.h"
#include "LostLines.h"
#include "RecordMemory.h"
#include "SaveBar.h"
#include "Termination.h"

namespace rtloop {
namespace {

std::vector<HostedLoop*>& loops = *new std::vector<HostedLoop*>;
/// Set by a command that was meant for some loop, and reached none.
std::string whyNoneStarts;
/// The scripts that may have loopLoad lines, and how many of those have run.
ScriptText& scripts = *new ScriptText;
std::size_t loads = 0;

// A signal can end the IOC while the shell is starting, pausing or ending it.
Mutex& lifeCycle = *new Mutex;
bool hasEnded = false;
/// Whether iocInit is starting the loops, and how many of them it is done with.
std::atomic<bool> isStarting{false};
std::atomic<std::size_t> startedCount{0};

HostedLoop* lookUp(const std::string& name) {
    const auto loop =
        std::find_if(loops.begin(), loops.end(), [&](HostedLoop* each) { return sameName(each->name(), name); });
    return loop == loops.end() ? nullptr : *loop;
}

bool isBeingDescribed(HostedLoop* loop) {
    return loop->whyInvalid().empty() && loop->loop() && !loop->loop()->isClosed();
}

void watchWhileAnyIsDescribed() {
    if (std::any_of(loops.begin(), loops.end(), isBeingDescribed))
        watchForLostLines(invalidateForLostLine);
    else
        stopWatchingForLostLines();
}

void duringIocInit(HostedLoop& loop, void (HostedLoop::*step)()) {
    try {
        (loop.*step)();
    } catch (const std::exception& error) {
        loop.invalidate(error.what());
    }
}

/// Base locks whatever fits the limit at that moment, and the next thread then fails to start. A loop locks memory
/// itself, and only if there is room to grow.
void takeOverMemoryLocking() {
    const auto locks = [](HostedLoop* each) {
        return each->whyInvalid().empty() && each->loop()->options().realtime != RealtimeNeed::Off;
    };
    const iocshVarDef* const baseLocks = iocshFindVariable("dbThreadRealtimeLock");
    if (baseLocks && std::any_of(loops.begin(), loops.end(), locks))
        *static_cast<int*>(baseLocks->pval) = 0;
}

/// That loop may have been the guard of the others.
void blockForLostLoad() {
    scripts.noteOpenScripts();
    const std::string lost = std::exchange(scripts, {}).lostLoad(loads).substr(0, 200);
    if (lost.empty())
        return;
    expectALoop();
    const std::string reason = "iocsh did not run a line that loads a loop: " + lost;
    printMessage("rtloop: ERROR: " + reason + ". No loop will start.");
    iocshSetError(1);
    if (whyNoneStarts.empty())
        whyNoneStarts = reason;
}

void closeAll() {
    invalidateForLostLine();
    stopWatchingForLostLines();
    blockForLostLoad();
    for (HostedLoop* loop : loops)
        if (!whyNoneStarts.empty())
            loop->invalidate(whyNoneStarts);
    for (HostedLoop* loop : loops)
        duringIocInit(*loop, &HostedLoop::close);
    for (HostedLoop* loop : loops)
        duringIocInit(*loop, &HostedLoop::loadOptionalRecords);
    takeOverMemoryLocking();
}

/// All at once, so that one loop's ramp does not keep another running.
void suspendAll(const std::string& reason) {
    for (HostedLoop* loop : loops)
        loop->suspend(reason);
    for (HostedLoop* loop : loops)
        if (!reason.empty())
            loop->awaitSafeOutputs();
}

/// For a signal during iocInit: takes the loops safe that already run. Returns false if a driver does not start.
bool outwaitStart(const std::string& reason) {
    constexpr Nanos patience = 2 * second;
    std::size_t suspended = 0;
    for (const Nanos deadline = MonotonicClock::now() + patience; isStarting && MonotonicClock::now() < deadline;) {
        for (; suspended < startedCount; ++suspended)
            loops[suspended]->suspend(reason);
        MonotonicClock::sleepUntil(MonotonicClock::now() + millisecond);
    }
    for (std::size_t index = 0; isStarting && index < suspended; ++index)
        loops[index]->awaitSafeOutputs();
    return !isStarting || suspended != startedCount;
}

std::vector<HandsOver*> nodesThatHandOver() {
    std::vector<HandsOver*> nodes;
    for (HostedLoop* loop : loops)
        for (std::size_t index = 0; loop->thread() && index < loop->loop()->nodes().size(); ++index)
            if (auto* const node = dynamic_cast<HandsOver*>(loop->loop()->nodes()[index]->node.get()))
                nodes.push_back(node);
    return nodes;
}

/// Once every output is safe.
void handOver(const std::vector<HandsOver*>& nodes) {
    for (HandsOver* node : nodes) {
        try {
            node->publishLast();
        } catch (const std::exception& error) {
            printMessage(std::string("rtloop: ERROR: the last shots are lost: ") + error.what());
        }
    }
    const Nanos deadline = MonotonicClock::now() + 5 * second;
    const auto isAwaited = [](HandsOver* node) { return node->isAwaited(); };
    // The first client to be done may not be the only one, so the others get a last turn.
    for (bool waits = std::any_of(nodes.begin(), nodes.end(), isAwaited); waits;) {
        waits = MonotonicClock::now() < deadline && std::any_of(nodes.begin(), nodes.end(), isAwaited);
        MonotonicClock::sleepUntil(MonotonicClock::now() + (waits ? 10 : 300) * millisecond);
    }
}

void stopAll() {
    const std::string reason = "the IOC is shutting down";
    if (!outwaitStart(reason))
        return;
    const Lock lock(lifeCycle);
    if (std::exchange(hasEnded, true))
        return;
    const std::vector<HandsOver*> holders = nodesThatHandOver();
    for (HandsOver* node : holders)
        node->expectExit();
    suspendAll(reason);
    for (HostedLoop* loop : loops)
        loop->stop();
    handOver(holders);
}

/// At different priorities, the user has said which goes first.
void noteCollisions() {
    const auto placeOf = [](HostedLoop* each) {
        const LoopOptions& options = each->loop()->options();
        return std::tuple(each->thread()->cpu(), each->thread()->wantedPriority(), options.clock, options.phase);
    };
    std::map<decltype(placeOf(nullptr)), HostedLoop*> firstAt;
    for (HostedLoop* loop : loops) {
        if (!loop->thread() || loop->thread()->cpu() < 0 || !loop->loop()->options().trigger.empty())
            continue;
        if (const auto [first, isFirst] = firstAt.emplace(placeOf(loop), loop); !isFirst)
            printMessage("loop " + loop->name() + ": NOTE: its ticks meet those of " + first->second->name() +
                         " on CPU " + std::to_string(loop->thread()->cpu()) +
                         ", and either may have to wait for the other. Give one a phase= or a higher priority=.");
    }
}

void startAll() {
    static bool hasStarted = false;
    if (std::exchange(hasStarted, true)) {
        suspendAll("");
        return;
    }
    isStarting = true;
    if (!loops.empty()) {
        onTermination(stopAll);
        // Base stops the monitors of pva links before it announces the shutdown.
        epicsAtExit([](void*) { stopAll(); }, nullptr);
    }
    for (; startedCount < loops.size() && !isTerminating(); ++startedCount)
        duringIocInit(*loops[startedCount], &HostedLoop::start);
    isStarting = false;
    if (isTerminating())
        return;
    noteCollisions();
    for (const HostedLoop* loop : loops) {
        if (!loop->whyInvalid().empty()) {
            printMessage("loop " + loop->name() + ": ERROR: not started: " + loop->whyInvalid());
            iocshSetError(1);
        }
    }
}

void announce(initHookState state) {
    if (state == initHookAtShutdown)
        stopAll();
    const Lock lock(lifeCycle);
    if (hasEnded)
        return;
    if (state == initHookAtIocBuild)
        closeAll();
    else if (state == initHookAfterIocRunning)
        startAll();
    else if (state == initHookAtIocPause)
        suspendAll("the IOC is paused");
}

} // namespace

void refuseAfterIocInit() {
    if (getIocState() != iocVoid)
        throw Error("iocInit has run: move this line before it. Nothing was changed.");
}

void blockAllLoops(const std::string& reason) {
    if (whyNoneStarts.empty())
        whyNoneStarts = "a command reached no loop, and may have been meant for this one: " + reason;
    throw Error(reason + " No loop will start.");
}

/// Such a line may have been the interlock of any of them.
void invalidateForLostLine() {
    const std::string lost = takeLostLine();
    for (HostedLoop* loop : loops) {
        if (lost.empty() || !isBeingDescribed(loop))
            continue;
        loop->invalidate("iocsh did not run a line that may have been meant for this loop: " + lost);
        printMessage("loop " + loop->name() + ": ERROR: " + loop->whyInvalid());
    }
}

void noteLoopLoad() {
    ++loads;
    scripts.noteOpenScripts();
}

void installLoopHooks() {
    initHookRegister(announce);
    initHookRegister(releaseRecordMemory);
}

const std::vector<HostedLoop*>& allLoops() {
    return loops;
}

HostedLoop& findLoop(const std::string& name) {
    if (HostedLoop* loop = lookUp(name))
        return *loop;
    std::vector<std::string> known;
    known.reserve(loops.size());
    for (const HostedLoop* loop : loops)
        known.push_back(loop->name());
    throw Error("no loop \"" + name + "\". " + suggestion(name, known));
}

HostedLoop& addLoop(const std::string& name) {
    refuseAfterIocInit();
    scripts.noteOpenScripts();
    invalidateForLostLine();
    if (lookUp(name))
        configureLoop(name, [](HostedLoop&) { throw Error("there is a loop of this name already"); });
    HostedLoop* const created = loops.emplace_back(new HostedLoop(name));
    created->port().report = [created](int level) { return describeLoop(*created, level); };
    return *created;
}

void createLoop(const std::string& name, const std::function<std::string()>& readOptions) {
    addLoop(name);
    configureLoop(name, [&](HostedLoop& loop) { loop.create(readOptions()); });
}

void configureLoop(const std::string& name, const std::function<void(HostedLoop&)>& command) {
    refuseAfterIocInit();
    invalidateForLostLine();
    HostedLoop* loop = nullptr;
    try {
        loop = &findLoop(name);
    } catch (const Error& error) {
        blockAllLoops(error.what());
    }
    try {
        command(*loop);
        watchWhileAnyIsDescribed();
    } catch (const std::exception& error) {
        loop->invalidate(error.what());
        watchWhileAnyIsDescribed();
        throw Error(loop->name() + ": " + error.what());
    }
}

} // namespace rtloop
