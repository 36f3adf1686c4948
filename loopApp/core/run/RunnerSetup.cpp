// How a Runner turns a loop's nodes into flat lists.
#include <utility>

#include "Runner.h"

namespace rtloop {
namespace {

// A wide buffer is read in order, and the processor fetches the rest of it by itself.
constexpr std::size_t mostOfOne = 8 * cacheLine;

Interval emptyInterval(const NodeEntries& nodes, std::size_t signalCount) {
    std::size_t measures = loopMeasureCount;
    for (const auto& entry : nodes)
        for (const Declaration::MeasureSpec& measure : entry->declaration.measures)
            measures += measure.name.empty() ? 0 : 1;
    Interval interval;
    interval.blockTimes.blocks.resize(
        std::count_if(nodes.begin(), nodes.end(), [](const auto& entry) { return entry->block() != nullptr; }));
    interval.measures.resize(measures);
    interval.latest.signals.resize(signalCount);
    return interval;
}

} // namespace

Runner::Runner(const LoopOptions& options, NodeEntries& nodes, CycleVector<double>& signals, Gate& gate,
               ParameterFeed& feed)
    : gate_(gate), feed_(feed), periodSeconds_(options.rate > 0 ? 1 / options.rate : 0), timeout_(options.timeout),
      maxMissed_(options.maxMissed), period_(options.period()), signals_(signals),
      intervals_(emptyInterval(nodes, signals.size())) {
    layOutPlan(nodes);
    std::size_t nextMeasure = loopMeasureCount;
    for (const auto& entry : nodes) {
        const Declaration& node = entry->declaration;
        if (node.wantsAfterCycle)
            afterCycle_.push_back(entry->node.get());
        for (const Declaration::MeasureSpec& measure : node.measures)
            nodeMeasures_.push_back(
                {measure.measure, measure.name.empty() ? std::size_t{delayMeasure} : nextMeasure++});
        for (const Declaration::StateRegion& region : node.state) {
            const char* const bytes = static_cast<const char*>(region.data);
            savedStates_.push_back({region.data, {bytes, bytes + region.bytes}});
        }
    }
    chooseWarmSet(nodes);
}

void Runner::layOutPlan(NodeEntries& nodes) {
    // Gathered first, since a CycleVector that grows leaves gaps.
    std::vector<Block*> blocks;
    std::vector<Device*> devices;
    std::vector<const Actuator*> driven;
    for (const auto& entry : nodes) {
        if (entry->block()) {
            blocks.push_back(entry->block());
            continue;
        }
        Device& device = devices_.emplace_back(*entry);
        devices.push_back(&device);
        driven.insert(driven.end(), device.driven().begin(), device.driven().end());
        if (entry->declaration.isTrigger())
            trigger_ = &device;
        if (entry->declaration.hasMarker)
            markers_.push_back(&device);
    }
    blocks_.assign(blocks.begin(), blocks.end());
    plan_.assign(devices.begin(), devices.end());
    driven_.assign(driven.begin(), driven.end());
    blockDurations_.resize(blocks.size());
}

void Runner::chooseWarmSet(const NodeEntries& nodes) {
    constexpr std::size_t virtualFunctions = 20 * sizeof(void*);
    const auto addStart = [this](const void* first, std::size_t bytes) {
        warmSet_.add(first, std::min(bytes, mostOfOne));
    };
    warmSet_.add(this, reinterpret_cast<const char*>(&warmSet_) - reinterpret_cast<const char*>(this));
    warmSet_.add(&gate_, 1);
    warmSet_.add(feed_.polled(), 1);
    warmSet_.add(plan_);
    addStart(driven_.data(), driven_.size() * sizeof(void*));
    addStart(blocks_.data(), blocks_.size() * sizeof(void*));
    warmSet_.add(signals_.data(), std::min(signals_.size() * sizeof(double), 4 * mostOfOne));
    for (const Device* device : plan_) {
        warmSet_.add(device, 1);
        addStart(device->driven().data(), device->driven().size() * sizeof(void*));
    }
    for (const NodeKind kind : {NodeKind::Io, NodeKind::Block}) {
        for (const auto& entry : nodes) {
            if (entry->type.kind != kind)
                continue;
            const Node* const node = entry->node.get();
            addStart(node, std::max(entry->type.bytes, sizeof(Node)));
            // The ABI of GCC and Clang puts the address of its table of virtual functions first.
            warmSet_.add(*reinterpret_cast<const void* const*>(node), virtualFunctions);
            for (const auto* regions : {&entry->declaration.warm, &entry->declaration.state})
                for (const Declaration::StateRegion& region : *regions)
                    addStart(region.data, region.bytes);
        }
    }
}

Runner::Program Runner::surrenderProgram() {
    Program program{{blocks_.begin(), blocks_.end()},
                    std::exchange(afterCycle_, {}),
                    std::exchange(observers_, {}),
                    std::exchange(savedStates_, {})};
    blocks_.clear();
    return program;
}

} // namespace rtloop
