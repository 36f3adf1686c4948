#pragma once

#include <optional>

#include <rtloop/engine/Node.h>
#include <rtloop/engine/Registry.h>
#include <rtloop/engine/Relation.h>

namespace rtloop {

/// A step of the control law. Only step() is needed. The others let status and limits through the block exactly,
/// where the engine would otherwise be cautious: see docs/reference/authors.md.
class Block : public Node {
public:
    /// Loop thread, every cycle. An input may be NaN. An exception is caught, and latches a fault.
    virtual void step(const Cycle& cycle) = 0;

    /// Set-up, after every block's prepare() and before any derivation.
    virtual void fitIn(const Surroundings& /*graph*/, Setup& /*setup*/) {}
    /// Set-up of a live loop: for what reaches outside the program, such as records.
    virtual void attach(Setup& /*setup*/) {}

    // The rest runs in the loop thread, after step(), and only in a cycle in which something is unusual.

    /// It is asked only of an output that was declared with flows(), follows() or controls().
    virtual void relate(const Output& /*out*/, std::size_t /*index*/, Relation& relation) const noexcept {
        relation.isKnown = false;
    }
    /// Makes the block's past that of a steady state, in which this element is `rest.of(out, index)`.
    virtual void settle(const Output& /*out*/, std::size_t /*index*/, const Rest& /*rest*/) noexcept {}
    /// While the loop's response is being measured, for a block whose relate() does not show all of its limits.
    virtual std::optional<Regime> regime(const Output& /*out*/, std::size_t /*index*/, Tone /*tone*/) const noexcept {
        return std::nullopt;
    }

    // These are for a controller.

    /// Adds `amount` to this element and to the state behind it, so that later cycles go on from there.
    virtual void shift(const Output& /*out*/, std::size_t /*index*/, double /*amount*/, Shift /*why*/) noexcept {}
    virtual void restrain(const Output& /*out*/, std::size_t /*index*/, const Restraint& /*restraint*/) noexcept {}
    /// For a setpoint or a measurement that comes from another controller, or from a slew limit.
    virtual Demand demand(const Input& /*in*/, std::size_t /*index*/) const noexcept {
        Demand demand;
        demand.isKnown = false;
        return demand;
    }
    /// The engine has moved what gives this element, which will jump in the next cycle.
    virtual void expectJump(const Input& /*in*/, std::size_t /*index*/) noexcept {}
};

} // namespace rtloop
