#include <rtloop/engine/Channels.h>

#include <rtloop/engine/Declaration.h>
#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

namespace rtloop {
namespace {

struct Scaling {
    std::vector<std::string> units;
    std::vector<Value> scales;
    std::vector<Value> offsets;
};

/// A unit given with a limit, as in ao0.max=5V, can be checked only where all channels have the same one.
std::string commonUnit(const std::vector<std::string>& units) {
    const bool same =
        !units.empty() && std::count(units.begin(), units.end(), units[0]) == std::ptrdiff_t(units.size());
    return same && units[0] != "s" && units[0] != "%" ? units[0] : "";
}

Scaling readScaling(Declaration& node, const std::string& name, std::size_t count, const std::string& rawUnit) {
    const std::string raw = rawUnit.empty() ? "raw" : rawUnit;
    Scaling scaling;
    scaling.scales = node.perChannel(name, count, "scale", Spec::number(1), "Value = " + raw + " × scale + offset");
    scaling.offsets = node.perChannel(name, count, "offset", Spec::number(0), "See scale");
    for (const Value& unit : node.perChannel(name, count, "unit", Spec::text(rawUnit).length(0, 15), "For the PVs")) {
        if (unit.text.find_first_of("\"'\\$") != std::string::npos)
            throw Error(name + ".unit=" + unit.text + ": a unit cannot hold quotes, backslashes or dollar signs");
        scaling.units.push_back(unit.text);
    }
    for (std::size_t channel = 0; channel < count; ++channel)
        if (!std::isnormal(scaling.scales[channel].number))
            throw Error(name + std::to_string(channel) + ".scale=0: accepted is any number but 0");
    return scaling;
}

double orElse(const Value& value, double otherwise) {
    return value.given ? value.number : otherwise;
}

} // namespace

void Sensors::declare(Declaration& node, const std::string& name, std::size_t count, const std::string& rawUnit,
                      const std::string& help) {
    const Scaling scaling = readScaling(node, name, count, rawUnit);
    conversions_.resize(count);
    for (std::size_t channel = 0; channel < count; ++channel)
        conversions_[channel] = {scaling.scales[channel].number, scaling.offsets[channel].number};
    node.warm.push_back({conversions_.data(), count * sizeof(Conversion)});
    signal_.resize(count);
    node.output(signal_, name, help).channels(scaling.units).measured = true;
    node.sensors.push_back(this);
}

void Sensors::rails(std::size_t channel, double rawLow, double rawHigh) {
    lowRails_.resize(size(), -INFINITY);
    highRails_.resize(size(), INFINITY);
    const auto [scale, offset] = conversions_[channel];
    // A little inside, however set() was compiled to round.
    const auto rail = [scale = scale, offset = offset](double raw, double inwards) {
        const double value = raw * scale + offset;
        return std::isinf(raw) ? value : value + inwards * 1e-12 * (std::fabs(raw * scale) + std::fabs(offset));
    };
    const double low = rail(scale > 0 ? rawLow : rawHigh, 1);
    const double high = rail(scale > 0 ? rawHigh : rawLow, -1);
    // Unchanged after a recovery, when the loop thread may be reading them.
    if (lowRails_[channel] != low || highRails_[channel] != high) {
        lowRails_[channel] = low;
        highRails_[channel] = high;
    }
}

void Sensors::markRails() noexcept {
    const double* const values = signal_.data();
    double atRails = 0;
    for (std::size_t channel = 0; channel < size(); ++channel)
        atRails = values[channel] <= lowRails_[channel] || values[channel] >= highRails_[channel] ? 1 : atRails;
    for (std::size_t channel = 0; atRails != 0 && channel < size(); ++channel)
        mark(channel, values[channel] >= highRails_[channel]  ? Mark::high
                      : values[channel] <= lowRails_[channel] ? Mark::low
                                                              : 0);
}

void Actuators::declare(Declaration& node, const std::string& name, std::size_t count, const std::string& rawUnit,
                        const std::string& help) {
    name_ = name;
    hasRawUnit_ = !rawUnit.empty();
    const Scaling scaling = readScaling(node, name, count, rawUnit);
    const std::string unit = commonUnit(scaling.units);
    const auto read = [&](const char* field, const Spec& spec, const char* fieldHelp) {
        return node.perChannel(name, count, field, spec, fieldHelp);
    };
    const auto mins = read("min", Spec::number().unit(unit), "Lowest value written; by default the device's");
    const auto maxes = read("max", Spec::number().unit(unit), "Highest value written; by default the device's");
    const auto safes = read("safe", Spec::number(0).unit(unit).orWord("hold"), "Value while the loop is not running");
    const Spec speed = Spec::number(0).unit(unit.empty() ? "" : unit + "/s").atLeast(0);
    const auto ramps = read(
        "ramp", speed, "Units per second to the safe value and, if it is analog, from it after Enable; 0 is a step");
    const auto slews =
        read("slew", speed, "Fastest change of an analog output in a running loop, in units per second; 0 is no limit");
    const auto fades =
        read("fade", Spec::number(0.1).unit("s").range(0, 3600),
             "Fade-out time of a bump at an analog output that no controller can take up; 0 lets it through");
    channels_.resize(count);
    transfers_.resize(count);
    node.warm.push_back({channels_.data(), count * sizeof(Actuator)});
    for (std::size_t channel = 0; channel < count; ++channel) {
        Actuator& actuator = channels_[channel];
        actuator.min = orElse(mins[channel], -INFINITY);
        actuator.max = orElse(maxes[channel], INFINITY);
        actuator.safe = safes[channel].number;
        actuator.ramp = ramps[channel].number;
        actuator.slew = slews[channel].number;
        actuator.fade = fades[channel].number;
        actuator.transfer = &transfers_[channel];
        actuator.offset = scaling.offsets[channel].number;
        actuator.perUnit = 1 / scaling.scales[channel].number;
    }
    declareWires(node, help, scaling.units);
    written_.resize(count);
    node.output(written_, name, "Value last written").channels(scaling.units);
    node.actuators.push_back(this);
    // Not yet: a later loopSet may bring the safe value that fits these limits.
    node.check([this](const Values&) {
        for (std::size_t channel = 0; channel < size(); ++channel)
            requireSafeWithinLimits(channel);
    });
}

void Actuators::declareWires(Declaration& node, const std::string& help, const std::vector<std::string>& units) {
    node.options.declare(
        {name_, "a signal, or a number", "safe", help + ": all, or a part as " + name_ + "3 or " + name_ + "[0:3]"});
    std::vector<std::string> owners(size());
    for (const Options::Given& option : node.options.given()) {
        const auto slice =
            option.name.find('.') == std::string::npos ? sliceOf(option.name, name_, size()) : std::nullopt;
        if (!slice)
            continue;
        double lowest = -INFINITY;
        double highest = INFINITY;
        for (std::size_t channel = slice->first; channel < slice->first + slice->count; ++channel) {
            if (!owners[channel].empty())
                throw Error(option.name + "=" + option.text + ": an output has one owner, and " + name_ +
                            std::to_string(channel) + " is wired by " + owners[channel]);
            owners[channel] = option.name + "=" + option.text;
            lowest = std::max(lowest, channels_[channel].min);
            highest = std::min(highest, channels_[channel].max);
        }
        std::string parameter = name_;
        if (!sameName(option.name, name_))
            parameter += std::to_string(slice->first) +
                         (slice->count > 1 ? "_" + std::to_string(slice->first + slice->count - 1) : "");
        Wire& wire = wires_.emplace_back(Wire{slice->first, slice->count, {}});
        InputSpec& input = node.unlistedInput(wire.input, option.name, parameter, help).width(slice->count);
        input.constant.unit(slice->count ? commonUnit({units[slice->first]}) : "").range(lowest, highest);
    }
}

void Actuators::requireSafeWithinLimits(std::size_t channel) const {
    const Actuator& actuator = channels_[channel];
    const std::string name = name_ + std::to_string(channel);
    if (actuator.min > actuator.max)
        throw Error(name + ".min=" + formatNumber(actuator.min) + " is above " + name +
                    ".max=" + formatNumber(actuator.max));
    if (actuator.safe < actuator.min || actuator.safe > actuator.max)
        throw Error(name + ".safe=" + formatNumber(actuator.safe) + " is outside the output's limits. Accepted: " +
                    Spec::number().range(actuator.min, actuator.max).orWord("hold").accepted() + ".");
}

void Actuators::restrict(std::size_t channel, double rawMin, double rawMax) {
    Actuator& actuator = channels_[channel];
    // Unchanged after a recovery, when the loop thread may be reading the limits.
    if (actuator.rawMin == rawMin && actuator.rawMax == rawMax)
        return;
    const auto inUnits = [&](double raw) { return raw / actuator.perUnit + actuator.offset; };
    const double lowest = std::min(inUnits(rawMin), inUnits(rawMax));
    const double highest = std::max(inUnits(rawMin), inUnits(rawMax));
    const double slack = 1e-12 * (highest - lowest);
    const auto fit = [&](double& limit, const char* field, double otherwise) {
        if (std::isinf(limit))
            limit = otherwise;
        else if (limit < lowest - slack || limit > highest + slack)
            throw Error(name_ + std::to_string(channel) + field + formatNumber(limit) +
                        " is beyond the device. Accepted: " + Spec::number().range(lowest, highest).accepted() + ".");
    };
    fit(actuator.min, ".min=", lowest);
    fit(actuator.max, ".max=", highest);
    actuator.rawMin = rawMin;
    actuator.rawMax = rawMax;
    actuator.isDigital |= !hasRawUnit_ && rawMin == 0 && rawMax == 1;
    if (actuator.written)
        requireSafeWithinLimits(channel);
}

void Actuators::assume(std::size_t channel, double raw) {
    Actuator& actuator = channels_[channel];
    actuator.present = raw / actuator.perUnit + actuator.offset;
}

} // namespace rtloop
