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
    interval.extremes = Extremes(nodes, signalCount);
    interval.latest.signals.resize(signalCount);
    interval.latest.marks.resize(signalCount);
    return interval;
}

} // namespace

Runner::Runner(Program& program, ParameterFeed& feed)
    : program_(program), gate_(program.gate()), feed_(feed),
      periodSeconds_(program.options().rate > 0 ? 1 / program.options().rate : 0), timeout_(program.options().timeout),
      maxMissed_(program.options().maxMissed), period_(program.options().period()),
      blockDurations_(program.blocks().size()), intervals_(emptyInterval(program.nodes(), program.signalCount())) {
    Tenure::prepare();
    layOutPlan();
    std::size_t nextMeasure = loopMeasureCount;
    for (const auto& entry : program.nodes())
        for (const Declaration::MeasureSpec& measure : entry->declaration.measures)
            nodeMeasures_.push_back(
                {measure.measure, measure.name.empty() ? std::size_t{delayMeasure} : nextMeasure++});
    chooseWarmSet();
}

void Runner::layOutPlan() {
    // Gathered first, since a CycleVector that grows leaves gaps.
    std::vector<Device*> devices;
    for (const auto& entry : program_.nodes()) {
        deviceOfNode_.push_back(entry->io() ? &devices_.emplace_back(*entry) : nullptr);
        if (!entry->io())
            continue;
        Device& device = devices_.back();
        devices.push_back(&device);
        if (entry->declaration.isTrigger())
            trigger_ = &device;
        if (entry->declaration.hasMarker)
            markers_.push_back(&device);
        if (entry->declaration.wantsAfterCycle)
            afterCycle_.push_back(&device);
    }
    plan_.assign(devices.begin(), devices.end());
    hasSourceOrMarkers_ = !markers_.empty();
}

void Runner::takeCyclesFrom(CycleSource& source) {
    source_ = &source;
    program_.addObserver(sourceWatch_);
    hasSourceOrMarkers_ = true;
    plan_.clear();
    markers_.clear();
    afterCycle_.clear();
}

void Runner::chooseWarmSet() {
    constexpr std::size_t virtualFunctions = 20 * sizeof(void*);
    const auto addStart = [this](const void* first, std::size_t bytes) {
        warmSet_.add(first, std::min(bytes, mostOfOne));
    };
    const NodeEntries& nodes = program_.nodes();
    const CycleVector<OutputRun>& runs = program_.outputs().runs();
    warmSet_.add(this, reinterpret_cast<const char*>(&warmSet_) - reinterpret_cast<const char*>(this));
    warmSet_.add(program_.hotPart().data, program_.hotPart().bytes);
    warmSet_.add(feed_.polled(), 1);
    warmSet_.add(plan_);
    addStart(program_.fused().data(), program_.fused().size() * sizeof(FusedBlocks));
    addStart(runs.data(), runs.size() * sizeof(OutputRun));
    addStart(program_.blocks().data(), program_.blocks().size() * sizeof(void*));
    warmSet_.add(program_.signals().values, std::min(program_.signalCount() * sizeof(double), 4 * mostOfOne));
    for (const Device* device : plan_) {
        warmSet_.add(device, 1);
        addStart(device->runs().data(), device->runs().size() * sizeof(OutputRun));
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

} // namespace rtloop
