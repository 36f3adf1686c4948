#pragma once

#include "Relations.h"

namespace rtloop {

/// Gives a block's outputs the status of the inputs that they used. It runs only in a cycle with some mark.
class StatusFlow {
public:
    StatusFlow(const NodeEntries& nodes, SignalStore& store, Relations& relations);

    /// These go around a block's step. `block` counts the blocks, and `cycle` the cycles.
    void before(std::size_t block) noexcept;
    void after(std::size_t block, std::uint64_t cycle) noexcept;

private:
    /// For an output whose block does not say how it depends on its inputs.
    struct Guess {
        std::vector<double> before;
        /// The side of each element's rail, as of `cycle`. With `eitherWay`, it has not yet moved.
        std::vector<Marks> sides;
        std::uint64_t cycle = 0;
    };
    struct Flow {
        const OutputSpec* output;
        Guess* guess;
    };
    struct Stage {
        const NodeEntry* block;
        std::vector<Flow> flows;
    };

    bool findMarked(const NodeEntry& block) noexcept;
    bool readsAMark(const NodeEntry& block, std::size_t index) const noexcept;
    Marks marksOf(const Relation& relation) const noexcept;
    Marks marksOfAll(const Relation::Term& term) const noexcept;
    void markSilent(const Flow& flow, std::uint64_t cycle) noexcept;

    SignalStore& store_;
    Relations& relations_;
    std::vector<Stage> stages_;
    std::deque<Guess> guesses_;
    /// The marked elements that the block in hand reads.
    std::vector<std::uint32_t> marked_;
    bool isMarked_ = false;
};

} // namespace rtloop
