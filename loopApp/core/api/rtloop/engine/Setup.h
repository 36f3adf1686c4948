#pragma once

#include <type_traits>

#include <rtloop/engine/Declaration.h>

namespace rtloop {

class Node;

/// What Node::prepare() may ask and arrange.
class Setup {
public:
    using FindNode = std::function<Node&(const std::string&)>;

    Setup(const std::string& loopName, Declaration& node, FindNode find)
        : loopName_(loopName), node_(node), find_(std::move(find)) {}

    const std::string& loopName() const { return loopName_; }
    const LoopOptions& loop() const { return node_.loop; }
    /// "loop.node", for a Claim.
    std::string owner() const { return loopName_ + "." + node_.name; }
    /// Another node of this loop. Throws Error if there is none.
    Node& node(const std::string& name) const { return find_(name); }

    /// Marks a block's memory of earlier cycles. ClearFault puts it back to what it holds after prepare(), so
    /// that a NaN cannot linger. It must hold no pointers, and a vector must not be resized afterwards.
    template <typename State>
    void keep(State& state) {
        static_assert(std::is_trivially_copyable_v<State>);
        node_.state.push_back({&state, sizeof state});
    }
    template <typename Element, typename Allocator>
    void keep(std::vector<Element, Allocator>& state) {
        static_assert(std::is_trivially_copyable_v<Element>);
        node_.state.push_back({state.data(), state.size() * sizeof(Element)});
    }

    /// The same for what must outlast a fault, such as a note that something has been done once.
    template <typename State>
    void keepThroughFaults(State& state) {
        static_assert(std::is_trivially_copyable_v<State>);
        node_.lasting.push_back({&state, sizeof state});
    }
    template <typename Element, typename Allocator>
    void keepThroughFaults(std::vector<Element, Allocator>& state) {
        static_assert(std::is_trivially_copyable_v<Element>);
        node_.lasting.push_back({state.data(), state.size() * sizeof(Element)});
    }

    /// Has a buffer that every cycle uses fetched into the cache while the loop spins for its tick. The node itself,
    /// its signals and what it gave to keep() already are.
    template <typename Element, typename Allocator>
    void keepWarm(std::vector<Element, Allocator>& buffer) {
        node_.warm.push_back({buffer.data(), buffer.size() * sizeof(Element)});
    }

    /// For an array parameter whose length depends on the wiring: its spec, and the value that it starts with.
    ParameterSpec& specOf(const Parameter& parameter) { return node_.parameters.at(parameter.index()); }

private:
    const std::string& loopName_;
    Declaration& node_;
    FindNode find_;
};

} // namespace rtloop
