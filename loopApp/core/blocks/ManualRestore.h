#pragma once

#include <atomic>

#include <rtloop/engine/Block.h>

#include "RestoreRules.h"

namespace rtloop {

/// A controller with a manual mode, as a restart sees it: a saved `manual` moves the output only if it was driving it.
class ManualRestore : public Block, public ManuallyDriven {
    std::atomic<bool> isDriven_{false};

protected:
    enum class Mode { Auto, Manual };

    /// Before the first cycle: whether the mode or the manual value was restored, and never driven.
    virtual void startHolding(bool holds) noexcept = 0;

    bool isManual() const noexcept { return mode_.choice<Mode>() == Mode::Manual; }
    bool wasManualWritten() const noexcept { return manualSpec_->parameter && manualSpec_->parameter->written(); }

    /// Clearing a fault makes the output hold, and so must a restart in its place.
    void noteManual(bool allObey, bool anyDrives) noexcept {
        if (const bool wouldDrive = allObey && !loopHasFaulted(); !wouldDrive || anyDrives)
            isDriven_.store(wouldDrive, std::memory_order_relaxed);
    }

    const InputSpec* manualSpec_ = nullptr;
    Parameter mode_;

private:
    void parametersChanged() noexcept override {
        if (!isManual() || wasManualWritten())
            isDriven_.store(false, std::memory_order_relaxed);
    }

    const Parameter* manualValue() const override { return manualSpec_->parameter; }

    /// A loop that hangs has a fault, and no cycle to note it.
    bool isManualDriven() const noexcept override {
        return isDriven_.load(std::memory_order_relaxed) && !loopHasFaulted();
    }

    void restoreManual(bool wasDriven, const Values& script, const Values& restored) override {
        const Parameter& manual = *manualSpec_->parameter;
        startHolding(!wasDriven && !(script[mode_] == restored[mode_] && script[manual] == restored[manual]));
        isDriven_ = wasDriven;
    }
};

} // namespace rtloop
