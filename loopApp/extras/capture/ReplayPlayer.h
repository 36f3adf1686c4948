#pragma once

#include "LoopShape.h"

namespace rtloop {

/// Runs a loop's blocks through a recording, in the runner's place.
class ReplayPlayer {
public:
    struct Progress {
        Word played = 0;
        bool done = false;
        Word differences = 0;
        /// Of the first difference.
        Word tick = 0;
        const LoopShape::Element* element = nullptr;
        double replayed = 0;
        double recorded = 0;
        /// How many of the parameter changes the blocks have been given.
        std::size_t changes = 0;
    };

    /// Takes the nodes that are not `retuned` out of the loop's parameter feed. Throws Error if it does not fit.
    ReplayPlayer(Loop& loop, Recording recording, const std::vector<bool>& retuned);

    /// After the wiring's last step, and before the first cycle: takes the blocks and the outputs from the engine.
    void takeOver();

    // These are for the loop thread.
    void rewind() noexcept;
    /// Replays one cycle, unless it is done.
    void play() noexcept;
    const Progress& progress() const noexcept { return progress_; }

    /// For the publisher: makes the readbacks show the parameters at that point.
    void showParameters(const Progress& progress);

private:
    struct NodeChange {
        Word sample;
        std::size_t node;
        std::shared_ptr<const NodeValues> values;
    };
    /// An element of a row, and where this loop has it.
    struct Link {
        std::size_t word;
        const LoopShape::Element* element;
    };
    struct InputLink : Link {
        /// For a device's output: where a row has what was written in that cycle. Otherwise 0.
        std::size_t writtenWord;
    };
    struct OutputLink : Link {
        Actuator actuator;
    };
    struct Restore {
        LoopShape::Region region;
        const Word* from;
    };
    using Matches = std::vector<std::optional<std::size_t>>;

    void adoptLimits(const Matches& matches);
    void linkSignals(const Matches& matches);
    void requireRecordedInputs() const;
    void linkCheckpoint(const Matches& matches, const std::vector<bool>& retuned);
    void deriveChanges(const Matches& matches, const std::vector<bool>& retuned);
    void startAfresh() noexcept;
    void feedInputs(const Word* row) noexcept;
    void runBlocks(const Cycle& cycle) noexcept;
    void compare(const Word* row) noexcept;

    Loop& loop_;
    Recording recording_;
    LoopShape shape_;
    Runner::Program program_;
    std::vector<InputLink> inputs_;
    std::vector<OutputLink> outputs_;
    std::vector<Link> compared_;
    std::vector<Restore> checkpoint_;
    /// The first few make up the set that goes with the checkpoint.
    std::vector<NodeChange> changes_;
    std::size_t initialChanges_ = 0;
    std::size_t changesShown_ = 0;
    Progress progress_;
    Nanos previousEnd_ = noTime;
    /// What the engine reads and writes in place of the devices' outputs.
    double idleSource_ = 0, idleSink_ = 0;
};

} // namespace rtloop
