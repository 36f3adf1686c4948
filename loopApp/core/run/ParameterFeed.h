#pragma once

#include "Program.h"
#include "TripleBuffer.h"

namespace rtloop {

/// The loop thread's end of the parameters. It swaps pointers and copies numbers; the writer frees what is old.
class ParameterFeed : public InCycleMemory {
public:
    explicit ParameterFeed(Program& program) : program_(program), generation_(program.firstParameters().generation) {}

    /// Returns whether this replaced a set that the loop never took. One writer at a time.
    bool offerFromNonRt(const ParameterSet& set) {
        buffer_.draft() = set;
        return buffer_.publish();
    }

    void takeFromRt() noexcept {
        if (RTLOOP_RARELY(buffer_.take()))
            adopt(buffer_.taken());
    }

    const void* polled() const noexcept { return buffer_.polled(); }
    std::uint64_t generationFromRt() const noexcept { return generation_; }

private:
    [[gnu::cold, gnu::noinline]] void adopt(const ParameterSet& set) noexcept {
        for (std::size_t node = 0; node < set.nodes.size(); ++node)
            if (set.nodes[node]->generation > generation_ && !set.nodes[node]->isOnlyShown)
                program_.adopt(node, *set.nodes[node]);
        generation_ = set.generation;
    }

    TripleBuffer<ParameterSet> buffer_;
    Program& program_;
    std::uint64_t generation_;
};

} // namespace rtloop
