#pragma once

#include <algorithm>
#include <vector>

#include <rtloop/rt/Clock.h>

namespace rtloop {

/// How long each block took, over the cycles in which blocks were timed.
struct BlockTimes {
    struct Block {
        Nanos sum = 0;
        Nanos max = 0;
    };

    /// `durations` has one for each block.
    void record(const std::vector<Nanos>& durations) noexcept {
        ++cycles;
        for (std::size_t index = 0; index < blocks.size(); ++index)
            blocks[index] = {blocks[index].sum + durations[index], std::max(blocks[index].max, durations[index])};
    }

    /// Not for the loop thread.
    void add(const BlockTimes& other) {
        if (other.cycles == 0)
            return;
        cycles += other.cycles;
        blocks.resize(other.blocks.size());
        for (std::size_t index = 0; index < blocks.size(); ++index)
            blocks[index] = {blocks[index].sum + other.blocks[index].sum,
                             std::max(blocks[index].max, other.blocks[index].max)};
    }

    void clear() noexcept {
        if (cycles != 0)
            std::fill(blocks.begin(), blocks.end(), Block{});
        cycles = 0;
    }

    std::uint64_t cycles = 0;
    /// In the order in which they run.
    std::vector<Block> blocks;
};

} // namespace rtloop
