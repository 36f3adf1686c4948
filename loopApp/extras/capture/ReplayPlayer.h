#pragma once

#include "LoopShape.h"

namespace rtloop {

/// Runs a loop's program through a recording.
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

    /// Once the devices are open, and before the first cycle.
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
        /// Among the recording's inputs.
        std::size_t number;
    };
    struct OutputLink : Link {
        bool isWired;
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
    void feedInputs(const Word* row) noexcept;
    void compare(const Word* row) noexcept;

    Loop& loop_;
    Recording recording_;
    LoopShape shape_;
    Program& program_;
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
    /// State as it was compiled, where the recording has none that fits.
    std::vector<std::vector<Word>> freshState_;
};

} // namespace rtloop
