#include "Loop.h"

#include <rtloop/options/Names.h>

namespace rtloop {
namespace {

/// So that a missing driver is an error of the line that names it.
void probe(NodeEntry& entry) {
    if (Io* io = entry.io())
        io->probe();
}

/// Not left to the loop thread, since an error later in the script may keep that from ever starting.
void finishRamps(const std::vector<Device*>& devices) {
    constexpr Nanos step = millisecond;
    while (!std::all_of(devices.begin(), devices.end(), [](const Device* device) { return device->settled(); })) {
        MonotonicClock::sleepUntil(MonotonicClock::now() + step);
        for (Device* device : devices)
            device->goSafe(toSeconds(step));
    }
}

} // namespace

Loop::Loop(const std::string& name, const std::string& options) : compiler_(name, options, probe) {}

void Loop::refuseIfClosed() const {
    if (closed_)
        throw Error("loopLoadRecords or iocInit has closed the loop: move this line before them");
}

void Loop::add(NodeKind kind, const std::string& nodeName, const std::string& type, const std::string& options) {
    refuseIfClosed();
    compiler_.add(kind, nodeName, type, options);
}

void Loop::set(const std::string& nodeName, const std::string& options) {
    refuseIfClosed();
    compiler_.set(nodeName, options);
}

void Loop::close(const RampNotice& beforeRamps) {
    refuseIfClosed();
    closed_ = true;
    program_ = compiler_.finish(Program::Purpose::Live);
    feed_ = std::make_unique<ParameterFeed>(*program_);
    parameters_ = std::make_unique<ParameterStore>(*program_, *feed_);
    runner_ = std::make_unique<Runner>(*program_, *feed_);
    supervisor_ = std::make_unique<Supervisor>(gate(), *runner_, options().timeout);
    for (const auto& entry : nodes())
        if (auto* const part = dynamic_cast<LoopPart*>(entry->node.get()))
            withContext(entry->name(), [&] { part->join(*this); });
    openDevices(beforeRamps);
    program_->findRails();
}

void Loop::openDevices(const RampNotice& beforeRamps) {
    std::vector<std::string> failures;
    std::vector<Device*> opened;
    std::vector<std::string> ramping;
    for (Device& device : runner_->devices()) {
        try {
            device.io().open();
            device.goSafe(0);
            opened.push_back(&device);
            if (!device.settled())
                ramping.push_back(device.io().name());
        } catch (const std::exception& error) {
            device.io().close();
            failures.push_back(device.io().name() + ": " + error.what());
        }
    }
    if (beforeRamps && !ramping.empty())
        beforeRamps(ramping);
    finishRamps(opened);
    if (gate().faulted())
        failures.emplace_back(gate().cause());
    if (!failures.empty())
        throw Error(joined(failures, "; "));
}

void Loop::startDevices() {
    // The trigger comes last, so that the devices which share its clock miss none of it.
    const auto start = [](Device& device) { withContext(device.io().name(), [&] { device.io().start(); }); };
    for (Device& device : runner_->devices())
        if (&device != runner_->trigger())
            start(device);
    if (runner_->trigger())
        start(*runner_->trigger());
}

void Loop::closeDevices() noexcept {
    if (runner_)
        for (Device& device : runner_->devices())
            device.io().close();
}

} // namespace rtloop
