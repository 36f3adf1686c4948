#pragma once

#include "ChangeLog.h"
#include "Loop.h"
#include "RecordSettings.h"
#include "RestoreRules.h"
#include "ScriptValues.h"

namespace rtloop {

/// The PVs of a closed loop's parameters: the setpoints, the readbacks, and what autosave needs beyond those.
class ParameterPvs {
public:
    ParameterPvs(PvTable& table, Loop& loop, ChangeLog& changes, RecordSettings& settings);

    void add(std::size_t node, const ParameterSpec& parameter);
    /// `latest` is what the loop has reported.
    void publish(const Interval::Latest& latest);
    /// Empty unless the last value for an input that guards the machine, such as an interlock's, was INVALID.
    std::string whyUnguarded();

private:
    struct Entries {
        std::size_t node;
        const ParameterSpec* parameter;
        Pv* setpoint;
        Pv* readback;
        /// For an array or a text: what autosave would lose of the readback.
        Pv* supplement;
        /// Some state sets it, so the readback is not always the operator's value.
        bool isSet = false;
        /// Then that value, as an array, for autosave. A text is all in its supplement.
        Pv* own = nullptr;
        /// The last value that the loop was given.
        Value given{};
        /// For an array that has a number for each channel.
        std::vector<Pv*> elementSetpoints{}, elementReadbacks{};
    };
    struct Manual {
        const ManuallyDriven* block;
        Pv* driven;
    };

    void addButton(const std::string& name, std::size_t node, const ParameterSpec& parameter);
    void guard(const Pv& setpoint);
    void addDriven(const std::string& name, std::size_t node, const ParameterSpec& parameter);
    void addSupplement(const std::string& name, Entries& entries);
    PvTable::Macros macrosFor(const std::string& name, const Entries& entries,
                              std::optional<std::size_t> element) const;
    const ItemSettings& settingsOf(const Entries& entries) const;
    void addElements(const std::string& name, Entries& entries);
    static void showElements(const std::vector<Pv*>& elements, const Value& value, Severity severity);
    void showReadbacks(const Entries& entries, const Value& value, Severity severity) const;
    void addOwn(const std::string& name, Entries& entries);
    static void showOwn(const Entries& entries, const Value& value, Severity severity);
    void showInUse(const Entries& entries, const Value& value, Severity severity) const;
    void showSetpoint(const ParameterStore::Setpoint& setpoint);

    PvTable& table_;
    Loop& loop_;
    ChangeLog& changes_;
    RecordSettings& settings_;
    ScriptValues scriptValues_;
    /// By node and parameter.
    std::map<std::pair<std::size_t, std::size_t>, Entries> entries_;
    std::vector<Manual> manuals_;
    std::uint64_t generationShown_ = 0;
    /// Of the directors.
    std::vector<std::uint32_t> statesShown_;
    Mutex doubtsMutex_;
    std::map<std::string, std::string> doubts_;
};

} // namespace rtloop
