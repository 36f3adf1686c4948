#pragma once

#include "Mistakes.h"
#include "NodeEntry.h"

namespace rtloop {

/// The unit and the facility's name of every signal element: as it was given, or else as the wiring implies.
class Labels {
public:
    Labels() = default;
    /// `nodes` have been bound to a store of this many elements.
    Labels(const NodeEntries& nodes, const SignalStore& store, std::size_t elements, Mistakes& mistakes);

    /// These are empty where there is none, or the wiring gives several.
    const std::string& nameAt(std::size_t offset) const noexcept { return texts_[names_[offset]]; }
    /// That of all these elements.
    const std::string& unitAt(std::size_t offset, std::size_t count = 1) const;
    /// One that it has from its source, and not from what reads it.
    const std::string& unitOfSourceAt(std::size_t offset) const { return texts_[unitsOfSources_[offset]]; }
    /// That of an element, or of the whole.
    std::string unitOf(const NodeEntry& entry, const ParameterSpec& parameter,
                       std::optional<std::size_t> element) const;

private:
    using Id = std::uint32_t;

    Id idOf(const std::string& text);
    void findUnits(const NodeEntries& nodes, const SignalStore& store);
    void findNames(const NodeEntries& nodes, const SignalStore& store, Mistakes& mistakes);

    std::vector<std::string> texts_;
    std::map<std::string, Id> ids_;
    std::vector<Id> units_, unitsOfSources_, names_;
};

} // namespace rtloop
