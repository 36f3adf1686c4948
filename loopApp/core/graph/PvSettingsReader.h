// From the keys of one signal or parameter to its settings.
#pragma once

#include "NodeEntry.h"
#include "OptionText.h"

namespace rtloop {

struct PvKey {
    enum class Kind { Field, InfoTag, Unit, Names };

    static std::optional<PvKey> parse(const std::string& key);

    /// With its slice, as in ai[0:3].
    std::string item;
    Kind kind;
    /// A field's name, or a tag as it was typed.
    std::string name{};
    /// Such as ".columns", or empty.
    std::string ofAFile{};
};

/// A description or an info tag, for which a list would be taken as one text with commas.
bool isAKeyOfOneText(const std::string& key);

/// A signal or a parameter, as far as its records go.
struct PvItem {
    /// An Array has no record for its elements, and a Word is text, a choice, a flag or a button.
    enum class Holds { Numbers, WholeNumber, Array, Word };

    static PvItem of(const NodeEntry& entry, const OutputSpec& signal);
    static PvItem of(const NodeEntry& entry, const ParameterSpec& parameter);

    /// Empty if it takes this key.
    std::string whyNot(const PvKey& key) const;

    const void* spec;
    std::string name;
    std::size_t width;
    Holds holds;
    /// Null for a signal.
    const ParameterSpec* parameter;
    /// One that a limit may be given with.
    std::string unit;
};

/// Gives `node` a check for the drive limits. Throws Error.
ItemSettings readItemSettings(Declaration& node, const PvItem& item, Options keys);

} // namespace rtloop
