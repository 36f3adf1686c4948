#include "HostedLoop.h"

#include <set>
#include <utility>

#include <epicsExit.h>
#include <mcoreMemory.h>

#include <rtloop/options/Names.h>

#include "Command.h"
#include "ForeignCode.h"
#include "HostClaims.h"
#include "Lifetime.h"
#include "LoopFileWriter.h"
#include "RecordLoader.h"
#include "RecordMemory.h"
#include "ScheduleLimits.h"
#include "StateWarnings.h"
#include "Termination.h"

namespace rtloop {
namespace {

/// Loops usually lack the same things, which need saying only once.
void warnNotRealtime(const std::string& loopName, const std::string& reason) {
    static std::set<std::string> said;
    if (said.insert(reason).second)
        printMessage("loop " + loopName + ": WARNING: it runs, but not in real time: " + reason + ".");
}

/// Announces the ramps of devices that have just opened, and keeps SIGTERM and SIGINT waiting while `untilSafe` lasts.
Opening::RampNotice rampNotice(const std::string& loopName, std::optional<TerminationDelay>& untilSafe) {
    return [loopName, &untilSafe](const std::string& message) {
        untilSafe.emplace();
        printMessage("loop " + loopName + ": " + message + ". SIGTERM or SIGINT waits too, unless it is repeated");
    };
}

void admit(const Program& program) {
    reserveRecordMemory(program);
    printStateWarnings(program);
    for (const auto& entry : program.nodes())
        if (auto* const block = dynamic_cast<ForeignCode*>(entry->node.get()); block && !entry->isMeant(Concern::Trial))
            for (const std::string& text : withContext(entry->name(), [&] { return block->tryOut(); }))
                printMessage("loop " + program.name() + ": WARNING: " + entry->name() + ": " + text + ".");
}

} // namespace

HostedLoop::HostedLoop(const std::string& name)
    : port_(Port::create(name)), guardian_(port_.table()), extensions_(LoopExtension::makeAll(name, port_.table())),
      pvs_(port_.table(), changes_) {
    port_.onUpdate([this] { return update(); });
    hostClaims::setWaitNotice(printMessage);
    // For a script that stops before iocInit.
    const auto atExit = [](void* self) {
        HostedLoop& hosted = *static_cast<HostedLoop*>(self);
        hosted.salvage(Salvage::Moment::AtTheEnd);
        if (hosted.loop_ && !hosted.thread_)
            Lifetime::endAll(hosted.loop_->nodes());
    };
    epicsAtExit(atExit, this);
}

void HostedLoop::create(const std::string& options) {
    loop_ = std::make_unique<Loop>(name(), options);
    chosenCpu(loop_->options());
    admitSpinning(*loop_);
}

void HostedLoop::invalidate(const std::string& reason) {
    if (!whyInvalid_.empty())
        return;
    whyInvalid_ = reason;
    pvs_.showInvalid(reason);
    guardian_.noteInvalid();
    salvage(Salvage::Moment::AtAMistake);
}

void HostedLoop::salvage(Salvage::Moment moment) {
    if (whyInvalid_.empty() || !loop_ || loop_->isClosed())
        return;
    std::optional<TerminationDelay> untilSafe;
    salvage_.takeSafe(*loop_, moment, rampNotice(name(), untilSafe));
}

Loop& HostedLoop::configurable() {
    if (!loop_)
        throw Error("loopCreate has failed for this loop");
    if (salvage_.isFromAFile() && loop_->isClosed())
        throw Error("loopLoad has closed the loop: put this in its loop file, with a macro if it varies");
    return *loop_;
}

void HostedLoop::addNode(NodeKind kind, const std::string& node, const std::string& type, const std::string& options) {
    pvs_.refuseReserved(node);
    configurable().add(kind, node, type, options);
    if (kind == NodeKind::Io)
        salvage_.noteCommand(*loop_);
}

void HostedLoop::set(const std::string& node, const std::string& options) {
    try {
        configurable().set(node, options);
    } catch (const std::exception&) {
        salvage_.noteRefusedOptions(node);
        throw;
    }
    salvage_.noteCommand(*loop_);
}

void HostedLoop::close() {
    salvage(Salvage::Moment::AtTheEnd);
    if (!whyInvalid_.empty() || loop_->isClosed())
        return;
    // Such a line will make the loop invalid, but only after the devices have been given their safe values.
    salvage_.noteCommand(*loop_);
    for (const DeviceScript& device : loop_->deviceScripts())
        for (const std::string& options : salvage_.tooLateFor(name(), device.node.name))
            set(device.node.name, options);
    std::optional<TerminationDelay> untilSafe;
    try {
        guardian_.compile(*loop_, admit);
    } catch (const std::exception&) {
        salvage_.takeSafe(*loop_, Salvage::Moment::AfterTheWholeScript, rampNotice(name(), untilSafe));
        throw;
    }
    loop_->openDevices([this] { guardian_.start(); }, rampNotice(name(), untilSafe));
    guardian_.noteRampsEnded();
    loop_->supervisor().inhibit("the IOC has not started");
    // Only now have the devices said how far their outputs go.
    requireSchedulesToFit(loop_->nodes(), loop_->program().directions(), loop_->program().firstParameters().nodes);
    pvs_.attach(*loop_);
    for (const auto& extension : extensions_)
        extension->attach(loop_->runner());
    nodePvs_ = std::make_unique<NodePvs>(port_.table(), *loop_, changes_);
}

void HostedLoop::loadRecords(const std::string& prefix) {
    rtloop::loadRecords(port_, prefix);
    prefixes_.push_back(prefix);
    if (nodePvs_)
        nodePvs_->finishRecords(prefix);
}

void HostedLoop::loadOptionalRecords() {
    for (const std::string& prefix : prefixes_)
        if (nodePvs_)
            nodePvs_->finishOptionalRecords(prefix, rtloop::loadOptionalRecords(port_, prefix));
}

void HostedLoop::noteLoopFile(const LoopFile& file) {
    salvage_.noteLoopFile();
    files_.note(file);
}

void HostedLoop::save(const std::string& path) {
    if (!whyInvalid_.empty())
        throw Error("the loop is invalid, and may lack a part, so it is not saved: " + whyInvalid_);
    const ParameterSet present = loop_->isClosed() ? loop_->parameters().newest() : ParameterSet();
    const LoopToSave loop{name(), loop_->optionsText(), prefixes_.empty() ? "" : prefixes_.front(), loop_->nodes(),
                          loop_->isClosed() ? &present : nullptr};
    if (const std::string kept = saveLoopFile(loop, path, files_); !kept.empty())
        printMessage(path + " had other tuning, which is kept as " + kept);
}

void HostedLoop::start() {
    if (!whyInvalid_.empty()) {
        for (Device* device : loop_ ? loop_->devicesLeftUnsafe() : std::vector<Device*>())
            lateOpenings_.emplace_back(name(), *device);
        return;
    }
    const LoopOptions& options = loop_->options();
    try {
        loop_->parameters().finishRestoring();
    } catch (const Error& error) {
        loop_->gate().trip("restored settings were refused: ", error.what());
    }

    auto thread = std::make_unique<LoopThread>(*loop_);
    auto realtime = std::make_unique<RealtimeCheck>(*loop_, *thread);
    if (const std::string reason = realtime->whyNot(); !reason.empty()) {
        if (options.realtime == RealtimeNeed::Required)
            throw Error("realtime=required, and " + reason);
        if (options.realtime == RealtimeNeed::Preferred)
            warnNotRealtime(name(), reason);
    }
    loop_->startDevices();

    watchdog_ = std::make_unique<Watchdog>(*loop_, *thread);
    if (options.blockIdleStates && options.realtime != RealtimeNeed::Off)
        idleStateBlock_ = std::make_unique<mcore::IdleStateBlock>();
    port_.realtimeCpu = thread->cpu();
    thread_ = std::move(thread);
    realtime_ = std::move(realtime);

    suspend("");
    if (options.enable && !loop_->gate().faulted())
        loop_->supervisor().setEnabled(true);
    thread_->release();
}

Nanos HostedLoop::update() {
    const Lock lock(mutex_);
    if (!realtime_)
        return noTime;
    mcore::keepLockedMemoryBounded();
    whyNotRealtime_ = realtime_->whyNot();
    pvs_.showRealtime(whyNotRealtime_);
    updateInhibit();
    for (const auto& extension : extensions_)
        extension->update(thread_->id(), thread_->cpu());

    const auto [latest, fresh] = pvs_.publish();
    changes_.print(name());
    nodePvs_->publish(latest, fresh);
    // An update for a client's put must not cut short what the next regular one covers.
    if (!port_.table().isExtraUpdate())
        pvs_.takeExtremes([this](const Extremes& extremes) { nodePvs_->publish(extremes); });
    if (const std::string fault = loop_->supervisor().status().fault; fault != faultLogged_) {
        faultLogged_ = fault;
        printMessage("loop " + name() + (fault.empty() ? ": the fault is cleared" : ": FAULT: " + fault));
    }
    loop_->supervisor().retryClosedDevices(MonotonicClock::now(), [loop = name()](const std::string& device) {
        printMessage("loop " + loop + ": " + device + " has reopened. The fault stays until ClearFault");
    });
    const bool cycledSinceLastUpdate = std::exchange(tickPublished_, latest.tick) != latest.tick;
    return cycledSinceLastUpdate ? latest.start : noTime;
}

void HostedLoop::updateInhibit() {
    std::string reason = whySuspended_;
    if (reason.empty() && guardian_.isAtWork())
        reason = "the guardian has not yet given the devices back";
    if (loop_->options().realtime == RealtimeNeed::Required && !whyNotRealtime_.empty()) {
        reason = "realtime=required, and " + whyNotRealtime_;
        loop_->gate().trip(reason);
    }
    if (const std::string why = nodePvs_->whyUnguarded(); !why.empty()) {
        reason = why;
        loop_->gate().trip(reason);
    }
    loop_->supervisor().inhibit(reason);
}

void HostedLoop::suspend(const std::string& reason) {
    const Lock lock(mutex_);
    whySuspended_ = reason;
    if (thread_)
        updateInhibit();
}

void HostedLoop::awaitSafeOutputs() {
    if (watchdog_)
        watchdog_->awaitSafeOutputs();
}

void HostedLoop::stop() {
    bool isStuck = watchdog_ && !watchdog_->stop();
    for (LateOpening& opening : lateOpenings_)
        isStuck |= !opening.stop();
    {
        const Lock lock(mutex_);
        realtime_.reset();
        idleStateBlock_.reset();
        if (!isStuck)
            thread_.reset();
        for (const auto& extension : extensions_)
            extension->stop();
    }
    guardian_.noteShutdown();
    if (!isStuck && loop_)
        loop_->closeDevices();
    changes_.print(name(), true);
}

} // namespace rtloop
