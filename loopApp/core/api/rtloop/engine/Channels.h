// A device's inputs and outputs. The device deals in raw values, such as volts; the loop in engineering units.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include <rtloop/engine/CycleMemory.h>
#include <rtloop/engine/Signal.h>

namespace rtloop {

class Declaration;

class Sensors {
public:
    /// Declares the vector signal `name`, and the options scale, offset and unit for it and each channel.
    void declare(Declaration& node, const std::string& name, std::size_t count, const std::string& rawUnit,
                 const std::string& help);

    std::size_t size() const noexcept { return conversions_.size(); }
    void set(std::size_t channel, double raw) noexcept {
        signal_[channel] = raw * conversions_[channel].scale + conversions_[channel].offset;
    }

private:
    struct Conversion {
        double scale;
        double offset;
    };

    Output signal_;
    CycleVector<Conversion> conversions_;
};

/// One output channel, with what keeps it safe.
struct Actuator {
    /// Null while it is not wired: it then stays safe.
    const double* source = nullptr;
    double* written = nullptr;
    double min = -INFINITY;
    double max = INFINITY;
    double offset = 0;
    double perUnit = 1;
    double rawMin = -INFINITY;
    double rawMax = INFINITY;
    double raw = NAN;
    /// NaN until the loop has written something or the device has told.
    double present = NAN;
    /// NaN stands for "hold".
    double safe = 0;
    /// Units per second on the way to the safe value. 0 is a step.
    double ramp = 0;

    void drive() noexcept { put(std::clamp(*source, min, max)); }

    /// Moves towards the safe value for `seconds`, and returns whether it is there.
    bool retreat(double seconds) noexcept {
        const double step = ramp * seconds;
        const bool arrives = ramp == 0 || !(std::fabs(safe - present) > step);
        put(std::isnan(safe) ? present : arrives ? safe : present + std::copysign(step, safe - present));
        return arrives;
    }

private:
    void put(double value) noexcept {
        *written = present = value;
        // Rounding in the conversion must not take a value at the limit past the device's range.
        raw = std::clamp((value - offset) * perUnit, rawMin, rawMax);
    }
};

class Actuators {
public:
    /// Declares the inputs `name`, `name3` and `name[0:3]`; a signal of the same name with what was written; and
    /// the options min, max, safe, ramp, scale, offset and unit for all channels and for each.
    void declare(Declaration& node, const std::string& name, std::size_t count, const std::string& rawUnit,
                 const std::string& help);

    /// Gives the range that the device has for a channel, in declare() or open(). It becomes the default for
    /// min and max. Throws if the user's limits or safe value lie outside it.
    void restrict(std::size_t channel, double rawMin, double rawMax);

    /// In open(), where the device can say what an output is at: a ramp starts there, and "hold" stays there.
    void assume(std::size_t channel, double raw);

    std::size_t size() const noexcept { return channels_.size(); }

    /// What write() must put out. NaN means "leave it as it is": a held output whose value is not known.
    double operator[](std::size_t channel) const noexcept { return channels_[channel].raw; }

    /// For capture and replay, which record a device's limits and stand in for it.
    const std::string& name() const noexcept { return name_; }
    CycleVector<Actuator>& channels() noexcept { return channels_; }

private:
    friend class Device;
    friend class Wiring;

    struct Wire {
        std::size_t first;
        std::size_t count;
        Input input;
    };

    void declareWires(Declaration& node, const std::string& help, const std::vector<std::string>& units);
    void requireSafeWithinLimits(std::size_t channel) const;

    CycleVector<Actuator> channels_;
    std::string name_;
    Output written_;
    std::deque<Wire> wires_;
};

} // namespace rtloop
