// What a loop's description says of a node's PVs, as in ai.names=, ai3.HIGH= and kp.DRVH=.
#pragma once

#include <array>
#include <map>

#include <rtloop/engine/Declaration.h>

namespace rtloop {

/// A field of a record that a description can set.
struct RecordField {
    enum class Kind { Description, Display, Deadband, HighAlarm, LowAlarm, Hysteresis, Drive };

    std::string name;
    Kind kind;
    Spec spec;
};

const std::vector<RecordField>& recordFields();

/// Whether it has the form of such a key. A node may have an option of its own that does.
bool looksLikeAPvSetting(const std::string& key);
bool isAKeyOfNames(const std::string& key);
/// No record's name has a dot.
inline bool isAFileOfNames(const std::string& value) {
    return value.find('.') != std::string::npos;
}

/// Those of one signal or parameter.
struct ItemSettings {
    struct Setting {
        /// An element's, or that of the vector as a whole. Value::given says whether there is one.
        const Value& of(std::optional<std::size_t> element) const { return element ? each[*element] : whole; }

        Value whole;
        std::vector<Value> each;
    };
    /// HIHI, HIGH, LOW and LOLO, each with its severity.
    static constexpr std::array<std::array<const char*, 2>, 4> alarmFields{
        {{"HIHI", "HHSV"}, {"HIGH", "HSV"}, {"LOW", "LSV"}, {"LOLO", "LLSV"}}};

    /// The worst alarm of all its elements, by the limits above or those below.
    Severity highAlarmOf(const double* values) const { return alarmOf(values, 0, 1); }
    Severity lowAlarmOf(const double* values) const { return alarmOf(values, 2, -1); }
    Severity alarmOf(const double* values) const { return std::max(highAlarmOf(values), lowAlarmOf(values)); }
    bool hasName(std::size_t element) const { return element < names.size() && !names[element].empty(); }
    /// Null unless one was given.
    const std::string* unitOf(std::optional<std::size_t> element) const;

    std::map<std::string, Setting> fields;
    std::map<std::string, Setting> infoTags;
    std::optional<Setting> units;
    /// Empty, or one for each element. That is empty for an element without a name.
    std::vector<std::string> names;

private:
    Severity alarmOf(const double* values, std::size_t firstField, double side) const;
};

struct NodeEntry;

class PvSettings {
public:
    /// After declare(): takes such keys as the node has not read itself. They are judged only later, so that a bad
    /// value or a missing file does not keep a device from its safe values.
    void take(Options& options);
    bool holds(const std::string& key) const;

    /// Once the widths are known. It gives the node a check for each drive limit. Throws Error.
    void read(NodeEntry& entry);

    const ItemSettings& of(const OutputSpec& signal) const { return find(&signal); }
    const ItemSettings& of(const ParameterSpec& parameter) const { return find(&parameter); }

private:
    const ItemSettings& find(const void* item) const;

    std::vector<Options::Given> given_;
    std::map<const void*, ItemSettings> items_;
};

} // namespace rtloop
