#pragma once

#include <atomic>

#include "OutputStage.h"

namespace rtloop {

/// An Io as the cycle uses it: with its health, and with outputs that are driven or on their way to safety.
class alignas(cacheLine) Device {
public:
    explicit Device(NodeEntry& entry);

    // These are for the loop thread, or for whoever has the device before that starts and after it has ended.

    void read(const Cycle& cycle) noexcept {
        if (RTLOOP_USUALLY(works()))
            attempt([&] { return io_.read(cycle); });
    }

    Io::Waited waitForTick(Tick& tick) noexcept;

    /// The outputs that something is wired to.
    const CycleVector<Actuator*>& driven() const noexcept { return driven_; }

    /// Writes what the loop has computed, within the limits. `seconds()` is the time that ramps may move on by.
    template <typename Seconds>
    bool drive(OutputStage& stage, const Cycle& cycle, Seconds seconds) noexcept {
        stage.drive(driven_, cycle);
        if (RTLOOP_RARELY(!idleSettled_))
            idleSettled_ = retreat(idle_, seconds());
        settled_ = false;
        return write();
    }

    /// Writes values that are nearer to the safe ones by `seconds` of their ramps.
    void goSafe(double seconds) noexcept;

    void mark(bool high) noexcept {
        if (works())
            attempt([&] { return io_.mark(high); });
    }

    /// Whether no ramp is under way. The device may still have refused the values.
    bool settled() const noexcept { return settled_; }
    bool works() const noexcept { return health_.load(std::memory_order_acquire) == Health::Working; }

    // These are for ordinary threads.

    /// Borrows a failed device from the loop thread, and has it recover. Throws Error if it does not.
    void recoverFromNonRt();
    bool tookLastWrite() const noexcept { return wrote_.load(); }
    Io& io() const noexcept { return io_; }

private:
    enum class Health { Working, Failed, AskedFor, Lent };

    template <typename Call>
    bool attempt(Call call) noexcept {
        try {
            if (RTLOOP_USUALLY(call()))
                return true;
        } catch (const std::exception& error) {
            io_.trip(error.what());
        } catch (...) {
            io_.trip("an unknown exception was thrown");
        }
        giveUp();
        return false;
    }

    bool write() noexcept {
        const bool wrote = attempt([&] { return io_.write(); });
        wrote_.store(wrote, std::memory_order_relaxed);
        return wrote;
    }

    [[gnu::cold]] static bool retreat(const CycleVector<Actuator*>& actuators, double seconds) noexcept;
    [[gnu::cold]] void giveUp() noexcept;

    Io& io_;
    CycleVector<Actuator*> driven_;
    std::atomic<Health> health_{Health::Working};
    std::atomic<bool> wrote_{false};
    bool settled_ = false;
    bool idleSettled_ = false;
    /// Outputs that nothing is wired to.
    CycleVector<Actuator*> idle_;
    Declaration& declaration_;
};

} // namespace rtloop
