#include "RecordSettings.h"

#include <climits>
#include <utility>

#include "OptionText.h"
#include "RecordNames.h"
#include "StaticRecord.h"

namespace rtloop {
namespace {

using Shows = RecordSettings::Shows;

bool appliesTo(const RecordField& field, Shows shows, Pv::Type type) {
    using Kind = RecordField::Kind;
    // A waveform has no such fields. The publisher gives it its alarm, and the parameter's own check its limits.
    if (type == Pv::Type::Array && field.kind != Kind::Description && field.kind != Kind::Display)
        return false;
    switch (field.kind) {
    case Kind::Description:
        return shows == Shows::Value || shows == Shows::Setpoint;
    case Kind::Display:
        return true;
    case Kind::Deadband:
    case Kind::Hysteresis:
        return shows != Shows::Setpoint;
    case Kind::HighAlarm:
        return shows == Shows::Value || shows == Shows::Highest;
    case Kind::LowAlarm:
        return shows == Shows::Value || shows == Shows::Lowest;
    default:
        return shows == Shows::Setpoint;
    }
}

std::string textOf(const RecordField& field, const Value& value) {
    if (field.spec.type() == Spec::Type::Choice)
        return field.spec.choices().at(value.integer());
    return field.spec.type() == Spec::Type::Text ? value.text : exactly(value.number);
}

} // namespace

void RecordSettings::add(const Pv& pv, Shows shows, const ItemSettings& settings, std::optional<std::size_t> element) {
    const bool isOfOne = pv.type() != Pv::Type::Array;
    const auto valueOf = [&](const ItemSettings::Setting& setting) -> const Value& {
        return setting.of(isOfOne ? element.value_or(0) : element);
    };
    std::vector<std::string> driveLimits;
    for (const RecordField& field : recordFields()) {
        const auto found = settings.fields.find(field.name);
        if (found == settings.fields.end() || !appliesTo(field, shows, pv.type()) || !valueOf(found->second).given)
            continue;
        addField(pv, field.name, textOf(field, valueOf(found->second)));
        if (field.kind == RecordField::Kind::Drive)
            driveLimits.push_back(field.name);
    }
    // A record clamps between both, and the other would be 0.
    if (const bool isWhole = pv.type() == Pv::Type::Int32; driveLimits == std::vector<std::string>{"DRVH"})
        addField(pv, "DRVL", isWhole ? std::to_string(INT_MIN) : "-Inf");
    else if (driveLimits == std::vector<std::string>{"DRVL"})
        addField(pv, "DRVH", isWhole ? std::to_string(INT_MAX) : "Inf");
    for (const auto& [tag, setting] : settings.infoTags)
        if (valueOf(setting).given && (shows == Shows::Value || shows == Shows::Setpoint))
            infoTags_.push_back({&pv, tag, valueOf(setting).text});
}

void RecordSettings::addField(const Pv& pv, std::string field, std::string value) {
    fields_.push_back({&pv, std::move(field), std::move(value)});
}

void RecordSettings::addAlias(const Pv& pv, std::string name) {
    aliases_.push_back({&pv, std::move(name)});
}

void RecordSettings::offerAlias(const Pv& pv, std::string name) {
    offeredAliases_.push_back({&pv, std::move(name)});
}

void RecordSettings::apply(const std::string& prefix, const std::set<std::string>& withoutRecord) {
    // One that was left out may have a namesake of the user's own.
    const auto forEachLoaded = [&](const std::vector<Entry>& entries, auto set) {
        for (const Entry& entry : entries)
            if (StaticRecord record(prefix + entry.pv->name());
                withoutRecord.count(entry.pv->name()) == 0 && !set(record, entry))
                throw Error("Base did not take " + entry.name + " for the record " + prefix + entry.pv->name());
    };
    forEachLoaded(fields_,
                  [](StaticRecord& record, const Entry& each) { return record.setField(each.name, each.value); });
    forEachLoaded(infoTags_, [](StaticRecord& record, const Entry& each) {
        return record.setInfo(each.name.c_str(), each.value);
    });
    forEachLoaded(std::exchange(aliases_, {}), [&](StaticRecord& record, const Entry& each) {
        if (each.name == prefix + each.pv->name())
            return true;
        if (StaticRecord(each.name).exists())
            throw Error("names: there is a record " + each.name + " already, so it cannot name " + each.pv->name());
        return record.addAlias(each.name);
    });
    forEachLoaded(std::exchange(offeredAliases_, {}), [](StaticRecord& record, const Entry& each) {
        return !fitsARecord(each.name) || StaticRecord(each.name).exists() || record.addAlias(each.name);
    });
}

} // namespace rtloop
