#include <rtloop/engine/Channels.h>

#include <rtloop/engine/Declaration.h>
#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

#include "ElementName.h"
#include "RecordNames.h"

namespace rtloop {
namespace {

struct Scaling {
    std::vector<std::string> units;
    std::vector<Value> scales;
    std::vector<Value> offsets;
};

Scaling readScaling(Declaration& node, const std::string& name, std::size_t count, const std::string& rawUnit) {
    const std::string raw = rawUnit.empty() ? "raw" : rawUnit;
    Scaling scaling;
    scaling.scales = node.perChannel(name, count, "scale", Spec::number(1), "Value = " + raw + " × scale + offset");
    scaling.offsets = node.perChannel(name, count, "offset", Spec::number(0), "Added after the scale");
    for (const Value& unit : node.perChannel(name, count, "unit", Spec::text(rawUnit).length(0, longestUnit),
                                             "Engineering unit, shown in the PVs")) {
        requireUnit(name, unit.text);
        scaling.units.push_back(unit.text);
    }
    for (std::size_t channel = 0; channel < count; ++channel)
        if (!std::isnormal(scaling.scales[channel].number))
            throw Error(elementName(name, channel) + ".scale=0: accepted is any number but 0");
    return scaling;
}

double orElse(const Value& value, double otherwise) {
    return value.given ? value.number : otherwise;
}

} // namespace

void Sensors::declare(Declaration& node, const std::string& name, std::size_t count, const std::string& rawUnit,
                      const std::string& help) {
    const Scaling scaling = readScaling(node, name, count, rawUnit);
    table_.assign(count, {1, 0, -INFINITY, INFINITY});
    rawRails_.assign(count, {-INFINITY, INFINITY});
    for (std::size_t channel = 0; channel < count; ++channel) {
        table_.set(scale, channel, scaling.scales[channel].number);
        table_.set(offset, channel, scaling.offsets[channel].number);
    }
    table_.keepWarm(node.warm);
    signal_.resize(count);
    node.output(signal_, name, help).channels(scaling.units).measured = true;
    node.sensors.push_back(this);
}

std::pair<double, double> Sensors::rangeOf(std::size_t channel) const {
    const double factor = table_[scale][channel], zero = table_[offset][channel];
    return std::minmax({lowestRaw_ * factor + zero, highestRaw_ * factor + zero});
}

std::pair<double, double> Sensors::rawRangeOf(std::size_t channel) const {
    return {std::max(lowestRaw_, rawRails_[channel].first), std::min(highestRaw_, rawRails_[channel].second)};
}

void Sensors::rails(std::size_t channel, double rawLow, double rawHigh) {
    rawRails_[channel] = {rawLow, rawHigh};
    const double factor = table_[scale][channel], zero = table_[offset][channel];
    // A little inside, however set() was compiled to round.
    const auto rail = [=](double raw, double inwards) {
        const double value = raw * factor + zero;
        return std::isinf(raw) ? value : value + inwards * 1e-12 * (std::fabs(raw * factor) + std::fabs(zero));
    };
    const double low = rail(factor > 0 ? rawLow : rawHigh, 1);
    const double high = rail(factor > 0 ? rawHigh : rawLow, -1);
    // Unchanged after a recovery, when the loop thread may be reading them.
    if (table_[lowRail][channel] != low || table_[highRail][channel] != high) {
        table_.set(lowRail, channel, low);
        table_.set(highRail, channel, high);
        hasRails_ = true;
    }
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
        "ramp", speed,
        "Ramp rate to the safe value, in units per second, and for an analog output back after Enable; 0 is a step");
    const auto slews =
        read("slew", speed, "Fastest change of an analog output in a running loop, in units per second; 0 is no limit");
    const auto fades =
        read("fade", Spec::number(0.1).unit("s").range(0, 3600),
             "Fade-out time of a bump at an analog output that no controller can take up; 0 lets it through");
    table_.assign(count, {-INFINITY, INFINITY, 0, 0, 1, -INFINITY, INFINITY});
    present_.assign(count, NAN);
    transfers_.resize(count);
    for (std::size_t channel = 0; channel < count; ++channel) {
        limit(channel, orElse(mins[channel], -INFINITY), orElse(maxes[channel], INFINITY), slews[channel].number);
        table_.set(offset, channel, scaling.offsets[channel].number);
        table_.set(perUnit, channel, 1 / scaling.scales[channel].number);
        Actuator& actuator =
            channels_.emplace_back(Actuator{table_[min][channel], table_[max][channel], table_[slew][channel],
                                            &present_[channel], &transfers_[channel]});
        actuator.safe = safes[channel].number;
        actuator.ramp = ramps[channel].number;
        actuator.fade = fades[channel].number;
        actuator.hasOwnMin = mins[channel].given;
        actuator.hasOwnMax = maxes[channel].given;
    }
    table_.keepWarm(node.warm);
    node.warm.push_back({present_.data(), count * sizeof(double)});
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
    node.options.shapeLast(Options::Declared::Form::Channels);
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
                throw Error(option.name + "=" + option.text + ": an output has one owner, and " +
                            elementName(name_, channel) + " is wired by " + owners[channel]);
            owners[channel] = option.name + "=" + option.text;
            lowest = std::max(lowest, channels_[channel].min);
            highest = std::min(highest, channels_[channel].max);
        }
        std::string parameter = name_;
        if (!sameName(option.name, name_))
            parameter += std::to_string(slice->first) +
                         (slice->count > 1 ? "_" + std::to_string(slice->first + slice->count - 1) : "");
        Wire& wire = wires_.emplace_back(Wire{slice->first, slice->count, {}});
        InputSpec& input = node.unlistedInput(wire.input, option.name, parameter, "Value asked for while the loop runs")
                               .width(slice->count);
        input.constant.unit(slice->count ? commonUnit({units[slice->first]}) : "").range(lowest, highest);
    }
}

void Actuators::requireSafeWithinLimits(std::size_t channel) const {
    const Actuator& actuator = channels_[channel];
    const std::string name = elementName(name_, channel);
    if (actuator.min > actuator.max)
        throw Error(name + ".min=" + formatNumber(actuator.min) + " is above " + name +
                    ".max=" + formatNumber(actuator.max));
    if (actuator.safe < actuator.min || actuator.safe > actuator.max)
        throw Error(name + ".safe=" + formatNumber(actuator.safe) + " is outside the output's limits. Accepted: " +
                    Spec::number().range(actuator.min, actuator.max).orWord("hold").accepted() + ".");
}

void Actuators::restrict(std::size_t channel, double lowestRaw, double highestRaw) {
    const Actuator& actuator = channels_[channel];
    // Unchanged after a recovery, when the loop thread may be reading the limits.
    if (table_[rawMin][channel] == lowestRaw && table_[rawMax][channel] == highestRaw)
        return;
    const auto [lowest, highest] = std::minmax({inUnits(channel, lowestRaw), inUnits(channel, highestRaw)});
    const auto fitted = [&, lowest = lowest, highest = highest](double given, const char* field, double otherwise) {
        const double slack = 1e-12 * (highest - lowest);
        if (!std::isinf(given) && (given < lowest - slack || given > highest + slack))
            throw Error(elementName(name_, channel) + field + formatNumber(given) +
                        " is beyond the device. Accepted: " + Spec::number().range(lowest, highest).accepted() + ".");
        return std::isinf(given) ? otherwise : given;
    };
    table_.set(min, channel, fitted(actuator.min, ".min=", lowest));
    table_.set(max, channel, fitted(actuator.max, ".max=", highest));
    table_.set(rawMin, channel, lowestRaw);
    table_.set(rawMax, channel, highestRaw);
    if (!hasRawUnit_ && lowestRaw == 0 && highestRaw == 1)
        makeDigital(channel);
    if (actuator.written)
        requireSafeWithinLimits(channel);
}

void Actuators::assume(std::size_t channel, double raw) {
    present_[channel] = inUnits(channel, raw);
}

double Actuators::inUnits(std::size_t channel, double raw) const noexcept {
    return raw / table_[perUnit][channel] + table_[offset][channel];
}

void Actuators::limit(std::size_t channel, double lowest, double highest, double fastest) noexcept {
    table_.set(min, channel, lowest);
    table_.set(max, channel, highest);
    table_.set(slew, channel, fastest);
}

std::pair<double, double> Actuators::rawLimitsOf(std::size_t channel) const noexcept {
    const auto rawOf = [&](Setting limit) {
        return toRaw(table_[limit][channel], table_[offset][channel], table_[perUnit][channel], table_[rawMin][channel],
                     table_[rawMax][channel]);
    };
    return std::minmax({rawOf(min), rawOf(max)});
}

void Actuators::makeDigital(std::size_t channel) noexcept {
    channels_[channel].isDigital = true;
    table_.set(slew, channel, 0);
}

void Actuators::movePresentValues(Declaration& node) {
    CycleVector<double> moved(present_);
    for (Declaration::StateRegion& region : node.warm)
        region.data = region.data == present_.data() ? moved.data() : region.data;
    present_.swap(moved);
    for (std::size_t channel = 0; channel < size(); ++channel)
        channels_[channel].present = &present_[channel];
}

} // namespace rtloop
