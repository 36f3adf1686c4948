#pragma once

#include <devSup.h>

#include "Completion.h"
#include "LinkedRecord.h"
#include "Provenance.h"

namespace rtloop {

class Setpoints;

/// How far a port's records have caught up.
struct Progress {
    /// The number of the last update that they show in full.
    std::uint64_t update = 0;
    /// The set of parameters that the loop had taken by then.
    std::uint64_t generation = 0;
};

/// Before iocInit: `tell` hears why, each time that a record refuses an INVALID value for this entry.
void onInvalidValue(const Pv& entry, std::function<void(const std::string&)> tell);

/// Stands in front of an output record's device support, of either binding. It gives the record its alarm, and
/// completes its puts. A record with info(rtloop:setpoint) also shows its entry's value, and writes only when it
/// has been given one. A value that is INVALID is refused.
class Setpoint {
public:
    /// During iocInit, once the record has been initialised.
    Setpoint(const LinkedRecord& linked, Setpoints& all);
    Setpoint(const Setpoint&) = delete;
    Setpoint& operator=(const Setpoint&) = delete;

    struct Left {
        bool puts = false;
        /// A client waits for one of them.
        bool clients = false;
    };

    // These take the record's lock.

    /// After its entry has changed.
    void follow();
    /// Completes the puts whose effects the records show, and with an alarm those that are due by `now`.
    Left settle(const Progress& shown, Nanos now);

private:
    struct Support {
        dset common;
        long (*write)(dbCommon*);
        long (*convert)(dbCommon*, int);
        Setpoint* owner;
    };
    struct Put {
        /// The first update that can show it.
        std::uint64_t update;
        std::uint64_t generation;
        bool isUnderWay;
        Nanos deadline;
        Completion completion;
        bool isRefused;
        bool isTaken = false;
        bool isLate = false;
    };

    long process();
    void judgeUnprocessedPut();
    void write(const std::string& whyInvalid);
    void logRestored(double script) const;
    void notePut();
    bool advance(Put& put, const Progress& shown, Nanos now);
    void showEntry();
    void raiseAlarm();
    void refresh();

    LinkedRecord linked_;
    dbCommon& record_;
    Pv& pv_;
    Setpoints& all_;
    const Support* original_;
    Support support_{};
    const bool followsEntry_;

    // The record's lock guards the rest.
    Provenance provenance_;
    /// What the record held when it last processed.
    Value shown_;
    Severity severityShown_ = Severity::None;
    std::vector<Put> puts_;
    bool wasPut_;
    bool isRefreshing_ = false;
    bool isRefused_ = false;
    bool wasInvalid_ = false;
    bool isLate_ = false;
};

} // namespace rtloop
