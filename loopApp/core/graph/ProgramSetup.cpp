// How a Program is put together from its declared nodes.
#include "ButtonWires.h"
#include "Conductor.h"
#include "LimitWatch.h"
#include "Purposes.h"
#include "ScheduleLimits.h"
#include "StatusFlow.h"

namespace rtloop {
namespace {

constexpr std::uint64_t firstGeneration = 1;

std::shared_ptr<const NodeValues> firstValuesOf(const NodeEntry& node) {
    std::vector<Value> values;
    for (const ParameterSpec& parameter : node.declaration.parameters) {
        // prepare() may have narrowed what an array accepts.
        if (parameter.spec.type() == Spec::Type::Array)
            withContext(parameter.name, [&] { parameter.spec.check(parameter.initial); });
        values.push_back(parameter.initial);
    }
    return derive(node, std::move(values), firstGeneration);
}

/// Behind a controller, any parameter of a block that does not say may be a gain.
void assumeGains(Declaration& block, const Topology& topology) {
    const auto isSilent = [](const OutputSpec& output) {
        return output.flow == OutputSpec::Flow::Unknown && !output.isControl;
    };
    const auto isControlled = [&](const InputSpec& input) { return topology.isControlled(*input.input); };
    if (std::any_of(block.outputs.begin(), block.outputs.end(), isSilent) &&
        std::any_of(block.inputs.begin(), block.inputs.end(), isControlled))
        for (ParameterSpec& parameter : block.parameters)
            parameter.isBumpless |= !parameter.isButton;
}

} // namespace

Program::Program(std::string name, std::shared_ptr<const LoopOptions> options, NodeEntries nodes, Purpose purpose,
                 Mistakes& mistakes)
    : usualStep_(options->rate), name_(std::move(name)), options_(std::move(options)), nodes_(std::move(nodes)),
      wiring_(name_, nodes_, mistakes), news_(nodes_.size()) {
    times_.longestStep = 2 * usualStep_.seconds();
    if (purpose == Purpose::Live && mistakes.empty())
        wiring_.reachOut(mistakes);
    else if (purpose == Purpose::Offline && mistakes.empty())
        wiring_.prepareOffline(mistakes);
    for (std::size_t node = 0; node < nodes_.size(); ++node)
        if (NodeEntry& entry = *nodes_[node]; !wiring_.hasFailed(node))
            mistakes.attempt(entry.name(), [&] { entry.pvSettings.read(entry); });
    directions_ = std::make_unique<Directions>(nodes_, wiring_, mistakes);
    // The nodes that are sound so far may have mistakes in their parameters too. A device may have to be prepared
    // first.
    const auto isReady = [&](const NodeEntry& node) {
        return node.block() || (purpose == Purpose::Offline && !node.declaration.preparesOffline);
    };
    for (std::size_t node = 0; !mistakes.empty() && node < nodes_.size(); ++node)
        if (isReady(*nodes_[node]) && !wiring_.hasFailed(node))
            mistakes.attempt(nodes_[node]->name(), [&] { firstValuesOf(*nodes_[node]); });
    mistakes.refuseIfAny();
    const Topology topology = wire(mistakes);
    refuseTonesBehindSwitchOff(nodes_, signalCount(), mistakes);
    labels_ = Labels(nodes_, signals(), signalCount(), mistakes);
    relations_ = std::make_unique<Relations>(nodes_);
    statusFlow_ = std::make_unique<StatusFlow>(nodes_, signals(), *relations_);
    mistakes.attempt("", [&] {
        guidance_ =
            std::make_unique<Guidance>(nodes_, topology, signals(), signalCount(), *relations_, wiring_.footprint());
        for (const auto& entry : nodes_)
            if (auto* const injector = dynamic_cast<Injector*>(entry->node.get()))
                injector->watch = std::make_unique<LimitWatch>(nodes_, *entry, signals(), signalCount(), *relations_,
                                                               *guidance_, wiring_.footprint());
    });
    isDirected_ = !directions_->leads().empty();
    if (isDirected_)
        conductor_ = std::make_unique<Conductor>(*this);
    deriveFirstParameters(mistakes);
    mistakes.refuseIfAny();
    outputs_.connect(nodes_, signals(), *guidance_);
    listNodes();
    findRails();
    if (conductor_)
        conductor_->layOut(mistakes);
    mistakes.refuseIfAny();
    requireSchedulesToFit(nodes_, *directions_, first_.nodes);
}

Program::~Program() = default;

Topology Program::wire(Mistakes& mistakes) {
    values_.resize(wiring_.elements());
    marks_.resize(wiring_.elements());
    values = values_.data();
    marks = marks_.data();
    wiring_.bind(*this);
    Topology topology(nodes_, *this, signalCount());
    for (const auto& entry : nodes_) {
        entry->node->gate_ = &gate_;
        if (Setup setup = wiring_.setupOf(*entry); entry->block())
            mistakes.attempt(entry->name(), [&] { entry->block()->fitIn(topology, setup); });
        if (entry->block())
            assumeGains(entry->declaration, topology);
        const auto& outputs = entry->declaration.outputs;
        varies_.push_back(std::any_of(outputs.begin(), outputs.end(), [&](const OutputSpec& output) {
            return !topology.isConstant(output.output->offset(), output.output->size());
        }));
    }
    return topology;
}

void Program::deriveFirstParameters(Mistakes& mistakes) {
    first_ = {firstGeneration, {nodes_.size(), nullptr}};
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
        mistakes.attempt(nodes_[node]->name(), [&] {
            first_.nodes[node] = firstValuesOf(*nodes_[node]);
            adopt(node, *first_.nodes[node], true);
        });
    }
    const bool areAllDerived = std::count(first_.nodes.begin(), first_.nodes.end(), nullptr) == 0;
    for (std::size_t node = 0; areAllDerived && node < nodes_.size(); ++node) {
        if (!directions_->isSet(node))
            continue;
        try {
            first_.nodes[node] = directions_->vary(node, *first_.nodes[node], first_.nodes);
            adopt(node, *first_.nodes[node], true);
        } catch (const Directions::Unfit& unfit) {
            mistakes.attempt(nodes_[unfit.director]->name(), [&] { throw Error(unfit.option + ": " + unfit.what()); });
        }
    }
}

void Program::listNodes() {
    // Gathered first, since a CycleVector that grows leaves gaps.
    std::vector<Block*> blocks;
    for (const auto& entry : nodes_) {
        ButtonPresser* const presser = ButtonPresser::makeFor(*entry);
        if (presser && entry->io())
            addObserver(*presser);
        if (!entry->block())
            continue;
        blocks.push_back(presser ? presser : entry->block());
        if (entry->declaration.wantsAfterCycle)
            afterCycle_.push_back(entry->block());
    }
    blocks_.assign(blocks.begin(), blocks.end());
    const std::vector<FusedBlocks> fused = FusedBlocks::findIn(blocks_);
    fused_.assign(fused.begin(), fused.end());
    isFusedOrDirected_ = !fused.empty() || isDirected_;
    for (const auto& entry : nodes_) {
        for (const Region& region : entry->declaration.state) {
            const char* const bytes = static_cast<const char*>(region.data);
            initial_.push_back({region.data, {bytes, bytes + region.bytes}});
        }
    }
}

void Program::leaveOut(Block& block) {
    struct Absent final : Block {
        void declare(Declaration&) override {}
        void step(const Cycle&) override {}
    };
    static Absent absent;
    const auto stepsIt = [&](const Block* each) { return each->name() == block.name(); };
    std::replace_if(blocks_.begin(), blocks_.end(), stepsIt, static_cast<Block*>(&absent));
    afterCycle_.erase(std::remove(afterCycle_.begin(), afterCycle_.end(), &block), afterCycle_.end());
}

void Program::findRails() {
    railed_.clear();
    for (const auto& entry : nodes_)
        for (Sensors* sensors : entry->declaration.sensors)
            if (sensors->hasRails_)
                railed_.push_back(sensors);
    hasRails_ = !railed_.empty();
}

std::vector<Program::Region> Program::stateOf(const NodeEntry& node) {
    const Declaration& declaration = node.declaration;
    std::vector<Region> regions;
    if (node.io()) {
        for (Actuators* group : declaration.actuators)
            regions.push_back({group->transfers_.data(), group->size() * sizeof(Actuator::Transfer)});
        return regions;
    }
    for (const OutputSpec& output : declaration.outputs)
        regions.push_back({output.output->data(), output.output->size() * sizeof(double)});
    regions.insert(regions.end(), declaration.state.begin(), declaration.state.end());
    regions.insert(regions.end(), declaration.lasting.begin(), declaration.lasting.end());
    for (const ParameterSpec& parameter : declaration.parameters)
        if (parameter.isButton)
            regions.push_back({parameter.pressesSeen, sizeof(double)});
    return regions;
}

std::vector<Program::Region> Program::ownState() {
    std::vector<Region> regions = guidance_->state();
    regions.push_back(outputs_.state());
    regions.push_back({&wasDriven_, sizeof wasDriven_});
    regions.push_back({&times_, sizeof times_});
    regions.push_back({&usualStep_, sizeof usualStep_});
    for (const Region& region : conductor_ ? conductor_->state() : std::vector<Region>())
        regions.push_back(region);
    return regions;
}

} // namespace rtloop
