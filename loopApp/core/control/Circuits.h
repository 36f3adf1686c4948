// The ways from controllers and slew limits to what they drive. A circuit is a set of such ways that hang together:
// a vector of 256 separate channels is 256 circuits, and a matrix behind them makes it one.
#pragma once

#include "Topology.h"

namespace rtloop {

template <typename Item>
struct Run {
    Item* first = nullptr;
    Item* last = nullptr;

    Item* begin() const noexcept { return first; }
    Item* end() const noexcept { return last; }
    std::size_t size() const noexcept { return last - first; }
};

/// An element of a block's output, on such a way.
struct Element {
    /// At the input of a block that says nothing, while something behind that block is beyond its limit.
    struct Guess {
        /// Between these, that limit is thought not to act.
        double lowest = -INFINITY;
        double highest = INFINITY;
        /// How far the input has been from its anchor.
        double farthest = 0;
    };
    struct State {
        /// Its value when control was taken.
        double anchor = 0;
        Guess guess;
        /// What a controller was last told of its limit.
        signed char side = 0;
        /// It has a say at some end.
        bool isLive = true;
        /// It had none before the last survey.
        bool isNew = false;
        /// The sides on which it has been pushed against a limit, and the filters before it have not caught up since.
        Marks pushedSides = 0;
    };

    Block& block() const noexcept { return static_cast<Block&>(*node->node); }
    const Output& out() const noexcept { return *output->output; }

    const NodeEntry* node;
    const OutputSpec* output;
    std::uint32_t index;
    std::uint32_t offset;
    /// Whether what its block says holds at rest.
    bool isTrusted;
    State* state = nullptr;
};

/// Where a way ends.
struct End {
    /// In the order in which they decide where a controller starts from.
    enum class Kind { Output, Setpoint, Measurement, Sent };
    struct State {
        /// For the input of a controller: its value in the cycle before.
        double previous = NAN;
        bool isLive = true;
        bool isNew = false;
    };

    bool isCascade() const noexcept { return node != nullptr; }
    /// Of a controller that does not say, the engine knows at least whether it is limited, or has a say.
    Demand demand() const noexcept {
        if (node->isStopped)
            return {false};
        Demand demand = node->block()->demand(*input, index);
        if (!demand.isKnown && inner)
            return {inner->isLive, NAN, -INFINITY, INFINITY, inner->side != 0};
        return demand;
    }
    void expectJump() const noexcept {
        if (!node->isStopped)
            node->block()->expectJump(*input, index);
    }

    Kind kind;
    std::uint32_t offset;
    Actuator* actuator = nullptr;
    const NodeEntry* node = nullptr;
    const Input* input = nullptr;
    std::uint32_t index = 0;
    /// That controller's output, and then what is known of it, if it is on a way itself.
    std::uint32_t innerOffset = UINT32_MAX;
    const Element::State* inner = nullptr;
    State* state = nullptr;
};

struct Circuit {
    struct State {
        /// What is to be done after this cycle's writes.
        bool needsSurvey = true;
        bool needsTakeOver = false;
        bool isLimited = false;
        bool wasLimited = false;
        /// The take-over that is under way follows an Enable.
        bool isStarting = false;
        /// A limited controller has jumped unseen, and a delay still holds the mark of that.
        bool awaitsMark = false;
        std::uint8_t attempts = 0;
        /// The sum of the squares by which the last of those missed the ends.
        float miss = 0;

        // The survey finds these.

        /// Each controller and slew limit has an end of its own, and a straight way there.
        bool isPlain = false;
        /// The controllers cannot move without moving some end, so they may slide along a limit.
        bool isDetermined = false;
        bool hasIdle = false;
        /// Some controller that is idle may have a value to track.
        bool tracks = false;
    };

    /// Each comes after those that it depends on.
    Run<Element> elements;
    Run<End> ends;
    /// A controller has both of its inputs from here, so what it asks for would move with the answer.
    bool chasesItself = false;
    State* state = nullptr;
};

class Circuits {
public:
    static constexpr std::uint32_t none = UINT32_MAX;

    Circuits(const NodeEntries& nodes, const Topology& topology, const SignalStore& store, std::size_t signalCount);
    Circuits(const Circuits&) = delete;
    Circuits& operator=(const Circuits&) = delete;

    /// These are null, or `none`, for an element on no such way.
    std::uint32_t numberAt(std::size_t offset) const noexcept { return circuitAt_.empty() ? none : circuitAt_[offset]; }
    const Circuit* circuitAt(std::size_t offset) const noexcept {
        return numberAt(offset) == none ? nullptr : &all[circuitAt_[offset]];
    }
    std::uint32_t placeAt(std::size_t offset) const noexcept { return placeAt_[offset]; }
    /// Null for an element in no circuit.
    const Element::State* stateAt(std::size_t offset) const noexcept {
        const Circuit* const circuit = circuitAt(offset);
        return circuit ? circuit->elements.first[placeAt(offset)].state : nullptr;
    }
    Circuit::State& stateOf(std::size_t number) noexcept { return circuitStates_[number]; }

    /// What a checkpoint must hold.
    std::vector<Declaration::StateRegion> state();

    std::vector<Circuit> all;
    std::vector<Element> elements;
    std::vector<End> ends;

private:
    std::vector<std::uint32_t> join(const Topology& topology, std::size_t signalCount);
    void findEnds(const NodeEntries& nodes, const Topology& topology, const SignalStore& store);
    void layOut();

    std::vector<std::uint32_t> circuitAt_;
    /// Within its circuit.
    std::vector<std::uint32_t> placeAt_;
    std::vector<Circuit::State> circuitStates_;
    std::vector<Element::State> elementStates_;
    std::vector<End::State> endStates_;
};

} // namespace rtloop
