#pragma once

#include "PvNames.h"
#include "RecordSettings.h"
#include "Stamping.h"

namespace rtloop {

/// The PVs of a closed loop's signals: the latest values, their extremes and rms, and their names.
class SignalPvs {
public:
    SignalPvs(PvTable& table, Loop& loop, RecordSettings& settings, RecordSettings& optionalSettings);

    /// The node's parameters must be in the table.
    void add(const NodeEntry& entry, const OutputSpec& output);
    /// Once all other PVs are in the table. Returns those for which it has no room.
    LeftOutPvs addExtremes();

    void publish(const Interval::Latest& latest, bool fresh);
    /// After publish().
    void publish(const Extremes& extremes);

private:
    struct Shown {
        SignalPv plan;
        Pv* pv;
        std::size_t offset;
        /// Null unless the signal is what was last written to a device.
        const Device* writtenTo;
        /// Null, or Min, Max and Rms.
        std::array<Pv*, 3> extremes{};
        bool wasValid = false;
        Marks marks = 0;
    };

    PvTable::Macros macrosFor(const Shown& signal) const;
    std::string aliasOf(const SignalPv& plan) const;
    void addNames(const NodeEntry& entry, const OutputSpec& output);
    static Severity statusOf(const Shown& signal, const double* values);
    void publishValue(const Shown& signal, const std::vector<double>& signals) const;

    PvTable& table_;
    Loop& loop_;
    RecordSettings& settings_;
    RecordSettings& optionalSettings_;
    const Stamping* stamping_ = nullptr;
    std::vector<Shown> signals_;
    std::vector<double> valuesShown_;
    EventStamp stamp_;
    bool isFresh_ = false;
};

} // namespace rtloop
