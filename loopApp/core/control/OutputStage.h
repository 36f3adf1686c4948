#pragma once

#include "Guidance.h"

namespace rtloop {

/// From the law's values to those that the devices are given: the check, the limits, the slew, and the way in after
/// an Enable or a jump.
class OutputStage {
public:
    void connect(const NodeEntries& nodes, SignalStore& store, Guidance& guidance);

    /// In the first cycle that drives the outputs, after the blocks.
    void enable() noexcept;
    /// After the blocks, in a cycle in which some element has a mark.
    void expectMarks() noexcept { isShaping_ = true; }

    /// Latches a fault, and returns false, if any output would be given a value that is not finite.
    bool check() noexcept {
        for (const Actuator* actuator : driven_) {
            // Unlike std::isfinite, this loads no constant from a page that may be cold.
            if (RTLOOP_RARELY(std::isnan(*actuator->source - *actuator->source))) { // NOLINT(misc-redundant-expression)
                refuseNonFinite();
                return false;
            }
        }
        return true;
    }

    /// For one device's outputs at a time, since the gate is asked again before each device is written.
    void drive(const CycleVector<Actuator*>& actuators, const Cycle& cycle) noexcept {
        if (RTLOOP_RARELY(isShaping_))
            return shape(actuators, cycle);
        for (Actuator* actuator : actuators)
            actuator->drive();
    }

    /// After the writes: finds the outputs that did not get what the law asked for.
    void findLimited() noexcept;

    const CycleVector<Actuator*>& driven() const noexcept { return driven_; }
    Declaration::StateRegion state() noexcept { return {&isShaping_, sizeof isShaping_}; }

private:
    [[gnu::cold]] void refuseNonFinite() noexcept;
    void shape(const CycleVector<Actuator*>& actuators, const Cycle& cycle) noexcept;
    double shape(Actuator& actuator, double seconds) noexcept;

    /// Some output has a slew, is on its way in, or may have a mark.
    bool isShaping_ = false;
    CycleVector<Actuator*> driven_;
    SignalStore* store_ = nullptr;
    Guidance* guidance_ = nullptr;
    const NodeEntries* nodes_ = nullptr;
};

} // namespace rtloop
