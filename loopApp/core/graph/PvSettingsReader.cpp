#include "PvSettingsReader.h"

#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

#include "ElementName.h"
#include "ElementParameters.h"
#include "NameTable.h"
#include "Present.h"
#include "RecordNames.h"
#include "Sequencing.h"

namespace rtloop {
namespace {

const RecordField* fieldNamed(const std::string& name) {
    const std::vector<RecordField>& fields = recordFields();
    const auto found =
        std::find_if(fields.begin(), fields.end(), [&](const RecordField& each) { return sameName(each.name, name); });
    return found == fields.end() ? nullptr : &*found;
}

std::string whyNoTag(const std::string& tag, bool isOfAParameter) {
    if (tag.rfind("rtloop:", 0) == 0 || tag.rfind("asyn:", 0) == 0 || tag == "Q:group")
        return "rtloop sets that tag itself";
    return isOfAParameter && tag.rfind("autosaveFields", 0) == 0 ? "rtloop sets a parameter's autosave tags itself"
                                                                 : "";
}

class ItemReader {
public:
    ItemReader(const Declaration& node, const PvItem& item, Options keys)
        : item_(item), keys_(node.loop, node.name, std::move(keys)) {}

    ItemSettings read() {
        for (const Options::Given& option : std::vector(keys_.options.given()))
            readKey(PvKey::parse(option.name).value()); // NOLINT(bugprone-unchecked-optional-access)
        readNames();
        keys_.options.refuseUnknown();
        giveSeverities();
        requireRising({"LOLO", "LOW", "HIGH", "HIHI"});
        requireRising({"DRVL", "DRVH"});
        requireRising({"LOPR", "HOPR"});
        return std::move(settings_);
    }

private:
    std::string keyFor(std::size_t element, const std::string& field) const {
        return (item_.width > 1 ? elementName(item_.name, element) : item_.name) + "." + field;
    }

    ItemSettings::Setting readSetting(const std::string& field, const Spec& spec) {
        ItemSettings::Setting setting{{}, keys_.perChannel(item_.name, item_.width, field, spec, "")};
        const Options::Given* const whole = keys_.options.find(item_.name + "." + field);
        if (item_.width == 1)
            setting.whole = setting.each.front();
        else if (whole && (spec.type() == Spec::Type::Text || !isBracketed(whole->text)))
            setting.whole = Options::parse(*whole, spec);
        return setting;
    }

    /// With all other keys of its field.
    void readKey(const PvKey& key) {
        if (key.kind == PvKey::Kind::Field && settings_.fields.count(key.name) == 0) {
            Spec spec = fieldNamed(key.name)->spec;
            if (spec.type() == Spec::Type::Number)
                spec.unit(item_.unit);
            const bool isWhole = item_.holds == PvItem::Holds::WholeNumber && spec.type() == Spec::Type::Number;
            settings_.fields[key.name] =
                readSetting(key.name, isWhole ? Spec::integer().atLeast(std::max(spec.lowest(), -2e9)) : spec);
        } else if (key.kind == PvKey::Kind::InfoTag && settings_.infoTags.count(key.name) == 0) {
            settings_.infoTags[key.name] = readSetting("info." + key.name, Spec::text().length(0, 1000));
        } else if (key.kind == PvKey::Kind::Unit && !settings_.units) {
            settings_.units = readSetting("unit", Spec::text().length(0, longestUnit));
            for (const Value& unit : settings_.units->each)
                requireUnit(item_.name, unit.text);
        }
    }

    std::vector<std::string> namesGivenBy(const Options::Given& option, const std::string& key) {
        Options& options = keys_.options;
        const Options::Given *const columns = options.find(key + ".columns"), *const row =
                                                                                  options.find(key + ".firstRow");
        if (sameName(option.name, key) && !isAFileOfNames(option.text)) {
            // A list may have replaced an earlier command's file.
            if (const Options::Given* const stray = columns ? columns : row; stray && stray->command >= option.command)
                throw Error(stray->name + "= needs a file, whose name has a dot");
            const bool hasBrackets = isBracketed(option.text);
            return split(hasBrackets ? option.text.substr(1, option.text.size() - 2) : option.text, ',');
        }
        TableOptions choice{columns ? columns->text : "", {}, key + "."};
        if (row)
            choice.firstRow = Options::parse(*row, Spec::choice({"auto", "names"})).choice<TableOptions::FirstRow>();
        return rtloop::readNames(option.text, choice);
    }

    void readNames() {
        std::vector<std::size_t> setBy(item_.width, SIZE_MAX); // the width of the narrowest slice so far
        for (Options::Given& option : keys_.options.given()) {
            const PvKey key = PvKey::parse(option.name).value(); // NOLINT(bugprone-unchecked-optional-access)
            if (key.kind != PvKey::Kind::Names || !(key.ofAFile.empty() || key.ofAFile == ".file"))
                continue;
            option.used = true;
            settings_.names.resize(item_.width);
            withContext(option.name + "=" + option.text.substr(0, 80), [&] {
                const Slice slice = sliceOf(key.item, item_.name, item_.width).value_or(Slice{});
                const std::vector<std::string> names = namesGivenBy(option, key.item + ".names");
                requireCount(names, slice.count, key);
                for (std::size_t index = 0; index < slice.count; ++index) {
                    requireChannelName(names[index]);
                    if (const std::size_t element = slice.first + index; slice.count <= setBy[element]) {
                        setBy[element] = slice.count;
                        settings_.names[element] = names[index];
                    }
                }
            });
        }
    }

    static void requireCount(const std::vector<std::string>& names, std::size_t wanted, const PvKey& key) {
        if (names.size() == wanted)
            return;
        throw Error("it has " + std::to_string(names.size()) + (names.size() == 1 ? " name" : " names") + ", and " +
                    key.item + " has " + std::to_string(wanted) + (wanted == 1 ? " element" : " elements") +
                    (names.size() == wanted + 1 ? ". If \"" + names.front().substr(0, 60) + "\" is a file's heading, " +
                                                      "give " + key.item + ".names.firstRow=names"
                     : names.size() == 1        ? ". Separate names with commas. A file's name needs a dot"
                                                : ""));
    }

    /// Base's default is NO_ALARM, with which a limit does nothing.
    void giveSeverities() {
        for (const auto& [limitField, severityField] : ItemSettings::alarmFields) {
            const auto limits = settings_.fields.find(limitField);
            if (limits == settings_.fields.end() && settings_.fields.count(severityField) != 0)
                throw Error(item_.name + "." + severityField + "= needs " + item_.name + "." + limitField + "=");
            if (limits == settings_.fields.end())
                continue;
            const bool isOuter = sameName(limitField, "HIHI") || sameName(limitField, "LOLO");
            ItemSettings::Setting& severities = settings_.fields[severityField];
            severities.each.resize(item_.width);
            for (std::size_t element = 0; element < item_.width; ++element) {
                Value& severity = severities.each[element];
                if (!severity.given)
                    severity.number = static_cast<double>(isOuter ? Severity::Major : Severity::Minor);
                severity.given = limits->second.each[element].given;
            }
        }
    }

    void requireRising(std::initializer_list<const char*> fields) const {
        for (std::size_t element = 0; element < item_.width; ++element) {
            const char* below = nullptr;
            double highest = -INFINITY;
            for (const char* field : fields) {
                const auto found = settings_.fields.find(field);
                if (found == settings_.fields.end() || !found->second.each[element].given)
                    continue;
                const double number = found->second.each[element].number;
                if (number < highest)
                    throw Error(keyFor(element, field) + "=" + formatNumber(number) + " is below " +
                                keyFor(element, below) + "=" + formatNumber(highest));
                below = field;
                highest = number;
            }
        }
    }

    const PvItem& item_;
    Declaration keys_;
    ItemSettings settings_;
};

/// A record clamps only what is written to it. This covers an array, a sequence, a restore and the script too.
void checkDriveLimit(Declaration& node, const PvItem& item, const std::string& field,
                     const ItemSettings::Setting& setting) {
    std::vector<double> limits;
    limits.reserve(setting.each.size());
    for (const Value& limit : setting.each)
        limits.push_back(limit.number);
    const bool isHigh = field == "DRVH";
    node.check([parameter = item.parameter, limits, field, isHigh](const Values& values) {
        const Value& value = values[*parameter->parameter];
        for (std::size_t index = 0; index < (value.elements ? value.array().size() : 1); ++index) {
            const double number = value.elements ? value.array()[index] : value.number;
            const double limit = limits[std::min(index, limits.size() - 1)];
            if (isHigh ? number > limit : number < limit)
                throw Error((value.elements ? elementName(parameter->name, index) : parameter->name) + "=" +
                            formatNumber(number) + (isHigh ? " is above " : " is below ") + "its drive limit, " +
                            field + "=" + formatNumber(limit));
        }
    });
}

} // namespace

std::optional<PvKey> PvKey::parse(const std::string& key) {
    const std::string lower = lowerCase(key);
    if (const std::size_t info = lower.find(".info."); info != lower.npos && info + 6 < lower.size())
        return PvKey{key.substr(0, info), Kind::InfoTag, key.substr(info + 6)};
    std::size_t end = lower.size(), dot = lower.rfind('.');
    if (dot == lower.npos || dot == 0)
        return std::nullopt;
    if (const std::string last = lower.substr(dot); last == ".file" || last == ".columns" || last == ".firstrow")
        end = std::exchange(dot, lower.rfind('.', dot - 1));
    if (dot == lower.npos)
        return std::nullopt;
    const std::string item = key.substr(0, dot), name = lower.substr(dot + 1, end - dot - 1);
    if (const RecordField* const field = fieldNamed(name))
        return PvKey{item, Kind::Field, field->name, lower.substr(end)};
    if (name == "names" || name == "unit" || name == "egu")
        return PvKey{item, name == "names" ? Kind::Names : Kind::Unit, name, lower.substr(end)};
    return std::nullopt;
}

PvItem PvItem::of(const NodeEntry& entry, const OutputSpec& signal) {
    const auto* const sequence = dynamic_cast<const Sequencing*>(entry.node.get());
    const bool isAChoice = sequence && sequence->namesOfValues(*signal.output);
    return {&signal,
            signal.name,
            signal.output->size(),
            isAChoice ? Holds::Word : Holds::Numbers,
            nullptr,
            commonUnit(signal.units)};
}

PvItem PvItem::of(const NodeEntry& entry, const ParameterSpec& parameter) {
    if (isPerElement(entry, parameter))
        return {&parameter,     parameter.name, parameter.initial.array().size(),
                Holds::Numbers, &parameter,     parameter.spec.unitName()};
    const Spec::Type type = parameter.isButton ? Spec::Type::Flag : parameter.spec.type();
    const Holds holds = type == Spec::Type::Number                                   ? Holds::Numbers
                        : type == Spec::Type::Integer                                ? Holds::WholeNumber
                        : type == Spec::Type::Array || type == Spec::Type::IndexList ? Holds::Array
                                                                                     : Holds::Word;
    return {&parameter, parameter.name, 1, holds, &parameter, parameter.spec.unitName()};
}

std::string PvItem::whyNot(const PvKey& key) const {
    using Field = RecordField::Kind;
    if (holds == Holds::Array && !sameName(key.item, name))
        return name + " has no PVs for its elements, so it takes one setting for all";
    if (const auto slice = sliceOf(key.item, name, SIZE_MAX);
        width == 0 || (slice && !sameName(key.item, name) && slice->first + slice->count > width))
        return name + " has " + (width ? "elements 0 to " + std::to_string(width - 1) : "no elements");
    if (key.kind == PvKey::Kind::InfoTag)
        return whyNoTag(key.name, parameter != nullptr);
    if (key.kind == PvKey::Kind::Names)
        return parameter ? name + " is a parameter, and only a signal takes names" : "";
    if (!key.ofAFile.empty() && (key.kind == PvKey::Kind::Unit || key.name == "DESC"))
        return "only numbers and names come from a file. Give each element a key of its own";
    if (key.name == "egu")
        return "write " + key.item + ".unit=, which follows the wiring";
    const Field field = key.kind == PvKey::Kind::Unit ? Field::Display : fieldNamed(key.name)->kind;
    if (field == Field::Drive && !parameter)
        return name + " is a signal, and only a parameter has drive limits. An output has min and max";
    if (field == Field::Drive && parameter->spec.word() == presentWord)
        return name + " holds times as well as values, and so has no drive limits";
    if (holds == Holds::Word && field != Field::Description)
        return name + " is not a number. Accepted: DESC, and info tags.";
    if (holds == Holds::Array && field != Field::Description && field != Field::Display && field != Field::Drive)
        return name + " is an array with no PVs for its elements, and so has no alarms or deadbands";
    return holds == Holds::WholeNumber && key.name == "PREC" ? name + " is a whole number" : "";
}

ItemSettings readItemSettings(Declaration& node, const PvItem& item, Options keys) {
    ItemSettings settings = ItemReader(node, item, std::move(keys)).read();
    for (const auto& [field, setting] : settings.fields)
        if (fieldNamed(field)->kind == RecordField::Kind::Drive)
            checkDriveLimit(node, item, field, setting);
    return settings;
}

} // namespace rtloop
