#pragma once

#include "NodeEntry.h"
#include "TripleBuffer.h"

namespace rtloop {

/// One node's parameters, with what was derived from them. Never changed once it is shared.
struct NodeValues {
    /// That of the set which brought it.
    std::uint64_t generation = 0;
    std::vector<Value> values;
    std::vector<std::shared_ptr<const void>> derived;
};

/// All of a loop's parameters. Sets share the nodes that they have in common.
struct ParameterSet {
    std::uint64_t generation = 0;
    std::vector<std::shared_ptr<const NodeValues>> nodes;
};

/// The loop thread's end of the parameters. It swaps pointers and copies numbers; the writer frees what is old.
class ParameterFeed {
public:
    explicit ParameterFeed(NodeEntries& nodes) : nodes_(nodes) {}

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

    /// Set-up, for a replay: the node gets no more values from the sets, and only those of imposeFromRt().
    void detach(std::size_t node);
    /// `values` must last as long as the node uses them.
    void imposeFromRt(std::size_t node, const NodeValues& values) noexcept;

private:
    [[gnu::cold]] void adopt(const ParameterSet& set) noexcept;

    TripleBuffer<ParameterSet> buffer_;
    NodeEntries& nodes_;
    std::uint64_t generation_ = 0;
    /// Empty unless one is.
    std::vector<bool> detached_;
};

} // namespace rtloop
