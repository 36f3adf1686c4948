#pragma once

#include <set>

#include "PvSettings.h"

namespace rtloop {

/// The fields, info tags and aliases that a loop's description gives its records. They are set once the templates have
/// been loaded, so that no text of a user's passes through a macro.
class RecordSettings {
public:
    /// What a record shows of its signal or parameter, which decides the settings that it takes.
    enum class Shows { Value, Setpoint, Lowest, Highest, Rms };

    /// `element` is empty for the record of a scalar, or of a whole vector.
    void add(const Pv& pv, Shows shows, const ItemSettings& settings, std::optional<std::size_t> element);
    void addField(const Pv& pv, std::string field, std::string value);
    void addAlias(const Pv& pv, std::string name);
    /// It is left out if the name is too long or taken.
    void offerAlias(const Pv& pv, std::string name);

    /// Throws Error if a name is taken. Only a loop's first prefix gets the aliases.
    void apply(const std::string& prefix, const std::set<std::string>& withoutRecord);

private:
    struct Entry {
        const Pv* pv;
        std::string name;
        std::string value{};
    };

    std::vector<Entry> fields_, infoTags_, aliases_, offeredAliases_;
};

} // namespace rtloop
