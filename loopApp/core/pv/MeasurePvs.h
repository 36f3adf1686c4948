#pragma once

#include <optional>
#include <tuple>

#include <rtloop/pv/PvTable.h>

#include "Histogram.h"

namespace rtloop {

/// The PVs of one histogram of durations, served by db/measure.template. All times are in µs.
class MeasurePvs {
public:
    MeasurePvs(PvTable& table, const std::string& name);

    /// Before iocInit. They are 100 µs and 200 µs otherwise.
    void setDefaults(double threshold, double histMax);

    /// An empty histogram, or one that is not `valid`, shows as INVALID. Call it at each update.
    void publish(const Histogram& histogram, bool valid = true);

    Nanos threshold() const;

private:
    /// All that the PVs depend on. With the same count and mean, a histogram is taken to be the same.
    using Fingerprint = std::tuple<std::uint64_t, double, Severity, Nanos, double>;

    void publishSummary(const Histogram& histogram, Severity severity, double top);
    void publishFull(const Histogram& histogram, Severity severity);

    Pv &min_, &mean_, &std_, &p50_, &p99_, &p999_, &p9999_, &max_, &over_;
    Pv &threshold_, &histMax_;
    Pv &hist_, &histX_, &histFull_, &histFullX_;
    Pv& count_; // last, since the PVA group is sent when it updates
    std::optional<Fingerprint> shown_;
    double topShown_ = 0;
    bool fullIsBehind_ = true;
    Nanos fullSentAt_ = 0;
    std::uint64_t countInFull_ = 0;
};

} // namespace rtloop
