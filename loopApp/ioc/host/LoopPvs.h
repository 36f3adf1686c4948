#pragma once

#include "ChangeLog.h"
#include "Loop.h"
#include "MeasurePvs.h"
#include "ProfilePvs.h"
#include "Statistics.h"
#include "TaiPvs.h"

namespace rtloop {

/// What a loop's own PVs show and do. A loop whose configuration failed has them too, to say why.
class LoopPvs {
public:
    LoopPvs(PvTable& table, ChangeLog& changes);

    /// Throws Error if a node's PVs could be taken for the loop's.
    void refuseReserved(const std::string& nodeName) const;

    /// For a loop that has been closed.
    void attach(Loop& loop);
    /// For a loop that will not start. Writes are then refused.
    void showInvalid(const std::string& reason);

    void showRealtime(const std::string& whyNot);
    /// Publishes the state and one snapshot of the statistics. Returns that snapshot's end, and whether it is fresh.
    std::pair<Interval::Latest, bool> publish();
    /// Calls `use` with those of the cycles since its last call, up to that snapshot.
    void takeExtremes(const std::function<void(const Extremes&)>& use);

private:
    Loop& loop();
    std::uint64_t enable(const Value& value);
    std::uint64_t hold(const Value& value);
    std::uint64_t apply(const Value& value);
    std::uint64_t giveHeldSet(Pv& asker, const std::function<std::uint64_t()>& give);
    std::uint64_t clearFault(const Value& value);
    Supervisor::Status publishState();
    void logEnabled(bool isEnabled);
    void showState(State state, const std::string& fault);

    PvTable& table_;
    ChangeLog& changes_;
    Pv &state_, &fault_, &enableReadback_, &realtime_, &realtimeWhy_;
    Pv &rate_, &cycles_, &missed_, &pending_, &margin_;
    Pv &recentMax_, &recentOver_, &recentMissed_, &recentWindow_;
    Pv &enable_, &hold_, &apply_, &clearFault_;
    Pv& tick_;
    ProfilePvs profile_;
    std::deque<MeasurePvs> measures_;
    std::optional<TaiPvs> tai_;
    std::vector<std::string> reserved_;

    Loop* loop_ = nullptr;
    /// So that a state which was read before a write to Enable is not shown after it.
    Mutex enableMutex_;
    /// Enable is in alarm for as long as the fault that refused it lasts.
    bool isEnableRefused_ = false;
    bool isLoggedAsEnabled_ = false;
    /// Hold and Apply each end the other's alarm.
    Mutex holdMutex_;
    Mutex statisticsMutex_;
    std::unique_ptr<Statistics> statistics_;
};

} // namespace rtloop
