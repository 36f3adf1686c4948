#pragma once

#include "ParameterPvs.h"
#include "SchedulePvs.h"
#include "SignalPvs.h"
#include "TransitionLog.h"

namespace rtloop {

/// The PVs of a closed loop's signals and parameters, as its nodes declared them.
class NodePvs {
public:
    NodePvs(PvTable& table, Loop& loop, ChangeLog& changes);

    /// Once the templates have been loaded, and once the optional ones have. They throw Error.
    void finishRecords(const std::string& prefix) { settings_.apply(prefix, {}); }
    void finishOptionalRecords(const std::string& prefix, const std::set<std::string>& withoutRecord);

    void publish(const Interval::Latest& latest, bool fresh);
    void publish(const Extremes& extremes) { signals_.publish(extremes); }
    std::string whyUnguarded() { return parameters_.whyUnguarded(); }

private:
    PvTable& table_;
    Loop& loop_;
    RecordSettings settings_, optionalSettings_;
    ParameterPvs parameters_;
    SignalPvs signals_;
    TransitionLog transitions_;
    std::deque<SchedulePvs> schedules_;
    LeftOutPvs leftOut_;
};

} // namespace rtloop
