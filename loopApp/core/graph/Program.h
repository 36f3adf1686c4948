#pragma once

#include "FusedBlocks.h"
#include "Labels.h"
#include "Observer.h"
#include "OutputStage.h"
#include "ParameterSet.h"
#include "Topology.h"
#include "UsualStep.h"
#include "Wiring.h"

namespace rtloop {

class Conductor;
class Directions;
class Relations;
class StatusFlow;

/// A compiled control law. It needs no device, clock or thread: whoever runs it fills in the devices' signals, gives
/// the times, and does what it likes with the outputs.
///
/// A cycle is begin(), the devices' signals, step(), the outputs, and finish(). None of these allocates.
class Program final : public InCycleMemory, private SignalStore {
public:
    using Region = Declaration::StateRegion;

    /// An offline program's devices are prepared only if they ask for it. A live one's all are, and are not yet open.
    enum class Purpose { Offline, Live };

    /// For the Compiler. Throws CompileError with those `mistakes` and its own.
    Program(std::string name, std::shared_ptr<const LoopOptions> options, NodeEntries nodes, Purpose purpose,
            Mistakes& mistakes);
    ~Program();
    Program(const Program&) = delete;
    Program& operator=(const Program&) = delete;

    /// The caller has filled in `cycle`, but for `cappedDt`, `time` and `enabled`.
    void begin(Cycle& cycle) noexcept {
        if (RTLOOP_RARELY(anyMarked | hasNews_ | cycle.afresh))
            beginAnew(cycle);
        cycle.cappedDt = std::min(cycle.dt, times_.longestStep);
        cycle.time = times_.now = std::max(times_.now + cycle.dt, 0.0);
    }

    /// `each(index)` is called after each block that runs, so none is fused.
    template <typename Each>
    void step(const Cycle& cycle, Each each) noexcept {
        if (isDirected_)
            stepDirected(cycle, [](void* call, std::size_t index) { (*static_cast<Each*>(call))(index); }, &each);
        else
            stepAll(cycle, each);
    }
    void step(const Cycle& cycle) noexcept {
        if (RTLOOP_RARELY(isFusedOrDirected_))
            stepFusedOrDirected(cycle);
        else
            stepAll(cycle, [](std::size_t) {});
    }

    OutputStage& outputs() noexcept { return outputs_; }

    /// The caller has filled in `driven` and `end`.
    void finish(const Cycle& cycle) noexcept;
    /// For a wait that has ended without a tick.
    void idle() noexcept;

    /// A whole cycle with no device, but for begin(): the outputs are driven, or ramp to their safe values.
    void complete(Cycle& cycle) noexcept;

    /// Between cycles. `values` must last as long as the node uses them. A first set counts as no write.
    void adopt(std::size_t node, const NodeValues& values, bool isFirst = false) noexcept;
    /// Those of the script.
    const ParameterSet& firstParameters() const { return first_; }

    /// Puts the blocks' state back, as ClearFault does.
    void reset() noexcept;
    /// To save between cycles, and to restore after reset(): all that a node carries from one to the next, and then the
    /// engine's own.
    static std::vector<Region> stateOf(const NodeEntry& node);
    std::vector<Region> ownState();
    /// Once those have been restored.
    void resume() noexcept;

    // These are for set-up.

    /// Observers are called in this order.
    void addObserver(Observer& observer) { observers_.push_back(&observer); }
    /// Once the devices are open, and so know their converters.
    void findRails();
    /// For a block that cannot run without an IOC. Its outputs then stay as the caller sets them.
    void leaveOut(Block& block);

    const std::string& name() const { return name_; }
    const LoopOptions& options() const { return *options_; }
    const NodeEntries& nodes() const { return nodes_; }
    const Directions& directions() const { return *directions_; }
    const Labels& labels() const { return labels_; }
    Wiring& wiring() { return wiring_; }
    Gate& gate() { return gate_; }
    SignalStore& signals() noexcept { return *this; }
    std::size_t signalCount() const noexcept { return values_.size(); }
    const CycleVector<FusedBlocks>& fused() const noexcept { return fused_; }
    const CycleVector<Block*>& blocks() const noexcept { return blocks_; }
    /// What every cycle uses of it, to be kept in the cache.
    Region hotPart() noexcept {
        return {this, std::size_t(reinterpret_cast<char*>(&usualStep_) - reinterpret_cast<char*>(this))};
    }

private:
    friend class Conductor;
    using AfterBlock = void (*)(void* context, std::size_t index);

    struct Times {
        double longestStep = INFINITY;
        /// So that the first cycle's is 0.
        double now = -INFINITY;
    };
    struct Initial {
        void* place;
        std::vector<char> bytes;
    };

    Topology wire(Mistakes& mistakes);
    void listNodes();
    void deriveFirstParameters(Mistakes& mistakes);

    static void stepBlock(Block& block, const Cycle& cycle) noexcept {
        try {
            block.step(cycle);
        } catch (const std::exception& error) {
            block.trip(error.what());
        } catch (...) {
            block.trip("an unknown exception was thrown");
        }
    }
    template <typename Each>
    void stepBlocks(std::size_t first, std::size_t end, const Cycle& cycle, Each each) noexcept {
        for (std::size_t index = first; index < end; ++index) {
            if (RTLOOP_RARELY(anyMarked))
                stepMarked(index, cycle);
            else
                stepBlock(*blocks_[index], cycle);
            each(index);
        }
    }
    template <typename Each>
    void stepAll(const Cycle& cycle, Each each) noexcept {
        if (RTLOOP_RARELY(hasRails_))
            markRails();
        stepBlocks(0, blocks_.size(), cycle, each);
        alertOutputsIfNeeded(cycle);
    }
    void alertOutputsIfNeeded(const Cycle& cycle) noexcept {
        if (RTLOOP_RARELY(!wasDriven_ | anyMarked) && cycle.enabled)
            alertOutputs();
    }
    void dropPlans() noexcept;
    void stepFusedOrDirected(const Cycle& cycle) noexcept;
    void stepDirected(const Cycle& cycle, AfterBlock each, void* context) noexcept;
    void give(std::size_t node, const NodeValues& values, bool isFirst) noexcept;
    void exchange(std::size_t node, const NodeValues& from, const NodeValues& to) noexcept;
    void announce(std::size_t node, bool hasJumped) noexcept;
    void stepMarked(std::size_t block, const Cycle& cycle) noexcept;
    void beginAnew(const Cycle& cycle) noexcept;
    void markRails() noexcept;
    void alertOutputs() noexcept;
    void forgetWrites() noexcept;
    FixedText originOfNan(std::size_t offset, bool evenHere) const noexcept override;
    FixedText bracketedName(std::size_t offset) const noexcept override;
    void noteLimit(std::size_t offset) noexcept override;

    // What is used between the tick and the writes comes first, in two cache lines.
    bool hasNews_ = false;
    bool hasRails_ = false;
    bool wasDriven_ = false;
    bool isFusedOrDirected_ = false;
    bool isDirected_ = false;
    CycleVector<Block*> blocks_;
    Times times_;
    Gate gate_;
    OutputStage outputs_;
    CycleVector<FusedBlocks> fused_;

    UsualStep usualStep_;
    std::string name_;
    std::shared_ptr<const LoopOptions> options_;
    NodeEntries nodes_;
    Wiring wiring_;
    CycleVector<double> values_;
    std::vector<Marks> marks_;
    Labels labels_;
    std::unique_ptr<Relations> relations_;
    std::unique_ptr<StatusFlow> statusFlow_;
    std::unique_ptr<Guidance> guidance_;
    std::unique_ptr<Directions> directions_;
    /// Null unless some state sets a parameter or lists a block.
    std::unique_ptr<Conductor> conductor_;
    std::vector<Sensors*> railed_;
    std::vector<Node*> afterCycle_;
    std::vector<Observer*> observers_;
    std::vector<Initial> initial_;
    ParameterSet first_;
    /// For each node, since the last cycle.
    enum class News : char { None, Written, Jumped };
    std::vector<News> news_;
    /// For each node: a bump in it can reach anything.
    std::vector<bool> varies_;
};

} // namespace rtloop
