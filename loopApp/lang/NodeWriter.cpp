#include "NodeWriter.h"

#include <set>

#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

#include "Layouts.h"
#include "OptionForms.h"
#include "OptionText.h"
#include "RestoreRules.h"
#include "SequenceBlock.h"
#include "SettingText.h"
#include "StatesWriter.h"

namespace rtloop {
namespace {

/// A longer array goes to a table file.
constexpr std::size_t longestInline = 4096;

std::vector<Value> givenValuesOf(const NodeEntry& entry) {
    std::vector<Value> values;
    values.reserve(entry.declaration.parameters.size());
    for (const ParameterSpec& parameter : entry.declaration.parameters)
        values.push_back(parameter.initial);
    return values;
}

/// The array that a table file gave an option of channels, or nothing.
std::string channelValuesRead(const Declaration& node, const std::string& key) {
    Options options = node.options;
    const Options::Given* const option = options.find(key);
    return option && option->isOfAFile ? option->text : "";
}

/// Whether a list of its parts reads back as just this text.
bool isAsAListGivesIt(const std::string& text) {
    const std::vector<std::string> parts = split(text, ',');
    return parts.size() > 1 && joined(parts, ",") == text && text.find(';') == text.npos &&
           std::count(parts.begin(), parts.end(), "") == 0;
}

class NodeWriter {
public:
    NodeWriter(const NodeEntry& entry, const std::vector<Value>& values, SavedFiles& files)
        : entry_(entry), node_(entry.declaration), values_(values), files_(files), forms_(node_.options.declared()),
          sequence_(dynamic_cast<const SequenceBlock*>(entry.node.get())) {}

    std::string text() {
        // A table file that has changed or gone since it was read no longer gives this loop. And some blocks take a
        // longer array from a file than from a list.
        std::string cause;
        for (const Arrays arrays : {Arrays::InTheirFiles, Arrays::InLists, Arrays::InNewFiles}) {
            gather(arrays);
            if (cause = whyUnlike(); cause.empty())
                return layOut();
        }
        throw Error(entry_.name() + ": it cannot be written as it is now: " + cause);
    }

private:
    /// Where those go that came from table files.
    enum class Arrays { InTheirFiles, InLists, InNewFiles };

    /// A number that stands in for a signal may be a parameter of another name, as ao0_3 is for ao[0:3].
    std::string keyFor(const ParameterSpec& parameter) const {
        for (const InputSpec& input : node_.inputs)
            if (input.parameter == parameter.parameter)
                return input.option;
        return parameter.name;
    }

    const Value& valueOf(const ParameterSpec& parameter) const {
        const std::size_t index = parameter.parameter->index();
        const Sequencing* const sequence = sequence_;
        return sequence && sequence->isOfThisRun(index) ? parameter.initial : values_[index];
    }

    const ParameterSpec* parameterFor(const std::string& key) const {
        for (const ParameterSpec& parameter : node_.parameters)
            if (!parameter.isButton && sameName(keyFor(parameter), key))
                return &parameter;
        return nullptr;
    }

    auto find(const std::string& key) {
        return std::find_if(settings_.begin(), settings_.end(),
                            [&](const WrittenSetting& each) { return sameName(each.key, key); });
    }
    void put(const WrittenSetting& setting) {
        const auto place = find(setting.key);
        (place == settings_.end() ? settings_.emplace_back() : *place) = setting;
    }
    void putPresent(const ParameterSpec& parameter) {
        put(settingOf(keyFor(parameter), parameter.spec, valueOf(parameter), parameter.rowLength));
    }
    void remove(const std::string& key) {
        if (const auto place = find(key); place != settings_.end())
            settings_.erase(place);
    }
    WrittenSetting pathSetting(const std::string& key, const std::string& path) const {
        return {key, path, asString(files_.nameFor(path))};
    }

    bool takesOneForEachChannel(const std::string& key) const {
        const Options::Declared* const whole = forms_.find(key) ? forms_.find(key) : forms_.find(withoutChannel(key));
        return whole && whole->form == Options::Declared::Form::PerChannel && whole->spec &&
               whole->spec->type() != Spec::Type::Text;
    }

    WrittenSetting given(const Options::Given& option) const {
        const Options::Declared* const declared = forms_.find(option.name);
        const Spec::Type type = declared && declared->spec ? declared->spec->type() : Spec::Type::Number;
        const std::string& text = option.text;
        if (forms_.isAPath(option.name, text))
            return pathSetting(option.name, std::filesystem::path(entry_.folder) / text);
        if (declared && declared->form == Options::Declared::Form::Signals && text.find(',') != text.npos)
            return listSetting(option.name, text);
        if ((declared ? declared->accepted == Layouts::accepted : isAKeyOfNames(option.name)) && isAsAListGivesIt(text))
            return listSetting(option.name, text);
        if (type == Spec::Type::Flag && (text == "0" || text == "1"))
            return settingOf(option.name, Spec::flag(), Spec::flag().parse(text));
        if (const ParameterSpec* const parameter = parameterFor(option.name); parameter && parameter->initial.elements)
            return settingOf(option.name, parameter->spec, parameter->initial, parameter->rowLength);
        if (isBracketed(text) && takesOneForEachChannel(option.name))
            return channelsSetting(option.name, text);
        if (type == Spec::Type::Array) {
            const std::vector<double> numbers = parseArray(text);
            const std::size_t rows = split(text, ';').size();
            return arraySetting(option.name, numbers, rows > 1 ? numbers.size() / rows : 0);
        }
        return {option.name, text, type == Spec::Type::Text ? asString(text) : asGiven(text)};
    }

    /// Gives each of `parameters` a column, or the only one its rows.
    void putTable(const std::string& option, const std::vector<const ParameterSpec*>& parameters) {
        std::vector<double> numbers;
        for (std::size_t index = 0; index < valueOf(*parameters.front()).array().size(); ++index)
            for (const ParameterSpec* parameter : parameters)
                numbers.push_back(valueOf(*parameter).array().at(index));
        const std::size_t columns = std::max(parameters.size(), parameters.front()->rowLength);
        for (const ParameterSpec* parameter : parameters)
            remove(keyFor(*parameter));
        const std::string name = entry_.name() + "." + parameters.front()->name;
        put(pathSetting(option, files_.addTable(name, joined(rowsOf(numbers, columns, " "), "\n") + "\n")));
    }

    void gather(Arrays arrays) {
        settings_.clear();
        // A node may add to its own, and drops numbers whose place a file has taken.
        Options options = entry_.options, read = node_.options;
        std::map<std::string, std::string> spellings;
        for (const Options::Given& option : options.given()) {
            // A script may name the same channels in two ways, and a file may not.
            if (const std::string earlier = std::exchange(spellings[plainKey(option.name)], option.name);
                !earlier.empty())
                remove(earlier);
            // Numbers may have taken a file's place.
            const auto isOfIt = [&](const Declaration::TableSource& table) {
                return sameName(option.name, table.option) || sameName(option.name, table.prefix + "columns") ||
                       sameName(option.name, table.prefix + "firstRow");
            };
            const Options::Given* const same = read.find(option.name);
            if (same && (!same->isOfAFile || std::any_of(node_.tables.begin(), node_.tables.end(), isOfIt)))
                settings_.push_back(given(option));
        }
        std::set<const ParameterSpec*> inFiles;
        for (const Declaration::TableSource& table : node_.tables)
            gatherTable(table, arrays, inFiles);
        for (const ParameterSpec& parameter : node_.parameters) {
            const std::string key = keyFor(parameter);
            const Value& value = valueOf(parameter);
            if (parameter.isButton || inFiles.count(&parameter) != 0)
                continue;
            if (!(value == parameter.initial))
                putPresent(parameter);
            if (value.array().size() > longestInline && find(key) != settings_.end() && !sequence_)
                putTable(key + ".file", {&parameter});
        }
        if (const auto* const block = dynamic_cast<const ManuallyDriven*>(entry_.node.get())) {
            const std::vector<Value> script = givenValuesOf(entry_);
            const auto [key, value] = block->optionToResume(Values(script), Values(values_));
            value.empty() ? remove(key) : put({key, value, asString(value)});
        }
    }

    void gatherTable(const Declaration::TableSource& table, Arrays arrays, std::set<const ParameterSpec*>& inFiles) {
        // Another spelling of its channels has taken its place.
        if (find(table.option) == settings_.end() && !channelValuesRead(node_, table.parameters.front()).empty()) {
            remove(table.prefix + "columns");
            return remove(table.prefix + "firstRow");
        }
        if (const std::string& key = table.parameters.front(); arrays != Arrays::InTheirFiles) {
            if (const std::string array = channelValuesRead(node_, key); !array.empty()) {
                // In the file's place, since the order of slices counts.
                *find(table.option) = channelsSetting(key, array);
                remove(table.prefix + "columns");
                return remove(table.prefix + "firstRow");
            }
        }
        std::vector<const ParameterSpec*> parameters;
        bool isAsRead = arrays == Arrays::InTheirFiles, isLong = arrays == Arrays::InNewFiles;
        for (const std::string& name : table.parameters) {
            const ParameterSpec* const parameter = parameterFor(name);
            if (!parameter)
                return;
            parameters.push_back(parameter);
            isAsRead &= valueOf(*parameter) == parameter->initial;
            isLong |= valueOf(*parameter).array().size() > longestInline;
        }
        inFiles.insert(parameters.begin(), parameters.end());
        if (isAsRead)
            return;
        for (const std::string& key : {table.option, table.prefix + "columns", table.prefix + "firstRow"})
            remove(key);
        if (isLong)
            return putTable(table.option, parameters);
        for (const ParameterSpec* parameter : parameters)
            putPresent(*parameter);
    }

    std::unique_ptr<NodeEntry> declareAgain() const {
        std::string text;
        for (const WrittenSetting& setting : settings_)
            text += optionText(setting.key, setting.value) + " ";
        return std::make_unique<NodeEntry>(entry_.type, entry_.name(), Options(text), node_.loop);
    }

    /// Empty if the settings give this node. A default that follows from what has changed is first given its old value.
    std::string whyUnlike() {
        try {
            auto again = declareAgain();
            const OptionForms now(again->declaration.options.declared());
            const std::size_t count = settings_.size();
            for (const Options::Declared& before : node_.options.declared()) {
                const Options::Declared* const after = now.find(before.name);
                const Spec was = before.spec.value_or(Spec::number());
                if (after && std::isfinite(was.initial().number) && find(before.name) == settings_.end() &&
                    !(after->spec.value_or(was).initial() == was.initial()))
                    put(settingOf(before.name, was, was.initial()));
            }
            if (settings_.size() != count)
                again = declareAgain();
            for (const Declaration::TableSource& table : again->declaration.tables)
                if (const std::string& key = table.parameters.front();
                    channelValuesRead(again->declaration, key) != channelValuesRead(node_, key))
                    return key + " would be different";
            for (const ParameterSpec& parameter : again->declaration.parameters) {
                const auto& own = node_.parameters;
                const auto same =
                    std::find_if(own.begin(), own.end(), [&](const auto& each) { return each.name == parameter.name; });
                // An array that is left out gets its length only in prepare().
                const bool isLeftOut = !parameter.initial.given && parameter.initial.array().empty();
                if (same != own.end() && !parameter.isButton && !isLeftOut && !(parameter.initial == valueOf(*same)))
                    return parameter.name + " would be different";
            }
            return "";
        } catch (const Error& error) {
            return error.what();
        }
    }

    std::string layOut() const {
        std::vector<std::string> members{"type: " + asString(entry_.type.name)};
        // An option of that name must not pass for the node's type.
        for (const WrittenSetting& setting : sequence_ ? nestStates(sequence_->spec(), settings_) : settings_)
            members.push_back((setting.key == "type" ? "Type" : keyOf(setting.key)) + ": " + setting.json);
        for (const WrittenSetting& setting : settings_)
            files_.keepTable(setting.value);
        // A line for each, so that a change to one is a change to one line.
        return "    " + keyOf(entry_.name()) + ": {\n      " + joined(members, ",\n      ") + ",\n    },\n";
    }

    const NodeEntry& entry_;
    const Declaration& node_;
    const std::vector<Value>& values_;
    SavedFiles& files_;
    const OptionForms forms_;
    /// Null for any other node.
    const SequenceBlock* sequence_;
    std::vector<WrittenSetting> settings_;
};

} // namespace

std::string textOfNode(const NodeEntry& entry, const NodeValues* present, SavedFiles& files) {
    return NodeWriter(entry, present ? present->values : givenValuesOf(entry), files).text();
}

} // namespace rtloop
