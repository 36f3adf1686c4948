#include "Loop.h"

#include <rtloop/options/Names.h>

namespace rtloop {
namespace {

LoopOptions parse(const std::string& text) {
    Options given(text);
    LoopOptions options = LoopOptions::read(given);
    given.refuseUnknown();
    options.check();
    return options;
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

Loop::Loop(std::string name, const std::string& options) : name_(std::move(name)), options_(parse(options)) {}

void Loop::refuseIfClosed() const {
    if (closed_)
        throw Error("loopLoadRecords or iocInit has closed the loop: move this line before them");
}

std::vector<std::string> Loop::nodeNames() const {
    std::vector<std::string> names;
    names.reserve(nodes_.size());
    for (const auto& entry : nodes_)
        names.push_back(entry->name());
    return names;
}

std::unique_ptr<NodeEntry> Loop::declare(const NodeType& type, const std::string& nodeName, const Options& options) {
    auto entry = std::make_unique<NodeEntry>(type, nodeName, options, options_, gate_);
    if (Io* io = entry->io())
        io->probe();
    return entry;
}

void Loop::add(NodeKind kind, const std::string& nodeName, const std::string& type, const std::string& options) {
    refuseIfClosed();
    requireIdentifier(nodeName, "node");
    if (const auto other = indices_.find(lowerCase(nodeName)); other != indices_.end())
        throw Error("there is a node \"" + nodes_[other->second]->name() + "\" already, and names ignore case");
    if (nodes_.size() == mostNodes)
        throw Error("a loop can have " + std::to_string(mostNodes) + " nodes");
    if (kind == NodeKind::Io && ioCount_ == mostIos)
        throw Error("a loop can have " + std::to_string(mostIos) + " devices");
    withContext(nodeName, [&] {
        auto entry = declare(findNodeType(kind, type), nodeName, Options(options));
        footprint_.addDeclared(entry->declaration);
        nodes_.push_back(std::move(entry));
    });
    ioCount_ += kind == NodeKind::Io ? 1 : 0;
    indices_[lowerCase(nodeName)] = nodes_.size() - 1;
}

void Loop::set(const std::string& nodeName, const std::string& options) {
    refuseIfClosed();
    const auto index = indices_.find(lowerCase(nodeName));
    if (index == indices_.end())
        throw Error("no node \"" + nodeName + "\". " + suggestion(nodeName, nodeNames()));
    std::unique_ptr<NodeEntry>& entry = nodes_[index->second];
    withContext(nodeName, [&] {
        Options all = entry->options;
        all.add(options);
        auto changed = declare(entry->type, entry->name(), all);
        Footprint footprint = footprint_;
        footprint.removeDeclared(entry->declaration);
        footprint.addDeclared(changed->declaration);
        footprint_ = footprint;
        entry = std::move(changed);
    });
}

void Loop::checkWhole() const {
    if (!options_.trigger.empty() && indices_.count(lowerCase(options_.trigger)) == 0)
        throw Error("trigger=" + options_.trigger + ": no such node. " + suggestion(options_.trigger, nodeNames()));
    std::vector<std::string> measuringDelay;
    for (const auto& entry : nodes_)
        for (const Declaration::MeasureSpec& measure : entry->declaration.measures)
            if (measure.name.empty())
                measuringDelay.push_back(entry->name());
    if (measuringDelay.size() > 1)
        throw Error("a loop has one Delay, and these all measure it: " + joined(measuringDelay));
}

void Loop::close(const RampNotice& beforeRamps) {
    refuseIfClosed();
    closed_ = true;
    checkWhole();
    wiring_ = std::make_unique<Wiring>(name_, nodes_);
    parameters_ = std::make_unique<ParameterStore>(nodes_, feed_);
    feed_.takeFromRt();
    runner_ = std::make_unique<Runner>(options_, nodes_, wiring_->signals(), gate_, feed_);
    supervisor_ = std::make_unique<Supervisor>(gate_, *runner_, options_.timeout);
    for (const auto& entry : nodes_)
        withContext(entry->name(), [&] { entry->node->join(*this); });
    openDevices(beforeRamps);
    wiring_->shareDestinations();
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
    if (gate_.faulted())
        failures.emplace_back(gate_.cause());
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
