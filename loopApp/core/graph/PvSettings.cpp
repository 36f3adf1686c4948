#include "PvSettings.h"

#include <rtloop/options/Names.h>

#include "ElementParameters.h"
#include "NearestName.h"
#include "PvSettingsReader.h"

namespace rtloop {
namespace {

/// So that the refusal of ai.HIHG can offer ai.HIGH.
void declareNearest(Options& options, const std::string& key) {
    const std::size_t dot = key.rfind('.');
    std::vector<std::string> known{"names", "unit"};
    for (const RecordField& field : recordFields())
        known.push_back(field.name);
    if (const std::string* const near = dot == key.npos ? nullptr : nearestName(key.substr(dot + 1), known))
        options.declare({withoutChannel(key.substr(0, dot + 1)) + *near, "", "", ""});
}

/// The one with the longest name that fits, so that x1 is not taken for an element of x.
const PvItem* itemMeantBy(const std::string& part, const std::vector<PvItem>& items) {
    const PvItem* match = nullptr;
    for (const PvItem& item : items)
        if (sliceOf(part, item.name, SIZE_MAX) && (!match || item.name.size() > match->name.size()))
            match = &item;
    return match;
}

[[noreturn]] void refuseItem(const std::string& part, const Declaration& node) {
    for (const InputSpec& input : node.inputs)
        if (!input.source.empty() && sliceOf(part, input.name, SIZE_MAX))
            throw Error(input.option + " is wired, and so has no PV here: give this to the node of " + input.source);
    std::vector<std::string> known;
    known.reserve(node.outputs.size() + node.parameters.size());
    for (const OutputSpec& output : node.outputs)
        known.push_back(output.name);
    for (const ParameterSpec& parameter : node.parameters)
        known.push_back(parameter.name);
    throw Error("no signal or parameter \"" + part + "\". " + suggestion(part, known));
}

} // namespace

const std::vector<RecordField>& recordFields() {
    using Kind = RecordField::Kind;
    const Spec severity = Spec::choice({"NO_ALARM", "MINOR", "MAJOR"}), band = Spec::number().atLeast(0);
    static const std::vector<RecordField> fields{{"DESC", Kind::Description, Spec::text().length(0, 40)},
                                                 {"PREC", Kind::Display, Spec::integer().range(0, 17)},
                                                 {"HOPR", Kind::Display, Spec::number()},
                                                 {"LOPR", Kind::Display, Spec::number()},
                                                 {"MDEL", Kind::Deadband, band},
                                                 {"ADEL", Kind::Deadband, band},
                                                 {"HIHI", Kind::HighAlarm, Spec::number()},
                                                 {"HIGH", Kind::HighAlarm, Spec::number()},
                                                 {"LOW", Kind::LowAlarm, Spec::number()},
                                                 {"LOLO", Kind::LowAlarm, Spec::number()},
                                                 {"HHSV", Kind::HighAlarm, severity},
                                                 {"HSV", Kind::HighAlarm, severity},
                                                 {"LSV", Kind::LowAlarm, severity},
                                                 {"LLSV", Kind::LowAlarm, severity},
                                                 {"HYST", Kind::Hysteresis, band},
                                                 {"DRVH", Kind::Drive, Spec::number()},
                                                 {"DRVL", Kind::Drive, Spec::number()}};
    return fields;
}

bool looksLikeAPvSetting(const std::string& key) {
    return PvKey::parse(key).has_value();
}

bool isAKeyOfNames(const std::string& key) {
    const std::optional<PvKey> parsed = PvKey::parse(key);
    return parsed && parsed->kind == PvKey::Kind::Names && parsed->ofAFile.empty();
}

bool isAKeyOfOneText(const std::string& key) {
    const std::optional<PvKey> parsed = PvKey::parse(key);
    return parsed && parsed->ofAFile.empty() && (parsed->name == "DESC" || parsed->kind == PvKey::Kind::InfoTag);
}

const std::string* ItemSettings::unitOf(std::optional<std::size_t> element) const {
    return units && units->of(element).given ? &units->of(element).text : nullptr;
}

Severity ItemSettings::alarmOf(const double* values, std::size_t firstField, double side) const {
    Severity worst = Severity::None;
    for (const std::size_t index : {firstField, firstField + 1}) {
        const auto limits = fields.find(alarmFields[index][0]);
        if (limits == fields.end())
            continue;
        const std::vector<Value>& severities = fields.at(alarmFields[index][1]).each;
        for (std::size_t element = 0; element < severities.size(); ++element)
            if (side * values[element] >= side * limits->second.each[element].number)
                worst = std::max(worst, severities[element].choice<Severity>());
    }
    return worst;
}

void PvSettings::take(Options& options) {
    for (Options::Given& option : options.given()) {
        if (option.used)
            continue;
        if (looksLikeAPvSetting(option.name)) {
            given_.push_back(option);
            option.used = true;
        } else {
            declareNearest(options, option.name);
        }
    }
}

bool PvSettings::holds(const std::string& key) const {
    return looksLikeAPvSetting(key) &&
           std::any_of(given_.begin(), given_.end(), [&](const auto& each) { return sameName(each.name, key); });
}

const ItemSettings& PvSettings::find(const void* item) const {
    static const ItemSettings none;
    const auto found = items_.find(item);
    return found == items_.end() ? none : found->second;
}

void PvSettings::read(NodeEntry& entry) {
    if (given_.empty())
        return;
    Declaration& node = entry.declaration;
    std::vector<PvItem> signals, parameters;
    for (const OutputSpec& output : node.outputs)
        signals.push_back(PvItem::of(entry, output));
    for (const ParameterSpec& parameter : node.parameters)
        parameters.push_back(PvItem::of(entry, parameter));

    // An output that is given a number is both, and each takes what it can.
    std::map<const PvItem*, Options> keys;
    for (const Options::Given& option : given_) {
        withContext(option.name + "=" + option.text.substr(0, 80), [&] {
            const PvKey key = PvKey::parse(option.name).value(); // NOLINT(bugprone-unchecked-optional-access)
            const PvItem* const parameter = itemMeantBy(key.item, parameters);
            std::string why;
            bool isTaken = false;
            for (const PvItem* const item : {itemMeantBy(key.item, signals), parameter}) {
                if (const std::string refusal = item ? item->whyNot(key) : ""; !item || !refusal.empty()) {
                    why = item ? refusal : why;
                    continue;
                }
                keys[item].given().push_back(option);
                isTaken = true;
            }
            if (!isTaken)
                why.empty() ? refuseItem(key.item, node) : throw Error(why);
        });
    }
    const WorkingFolder folder(entry.folder);
    for (auto& [item, options] : keys)
        items_[item->spec] = readItemSettings(node, *item, std::move(options));
}

} // namespace rtloop
