#pragma once

#include "MeasurePvs.h"
#include "NrmStation.h"

namespace rtloop::nrm {

/// A station's own PVs. Hold `mutex` for each call: Reset takes it too.
class StationPvs {
public:
    StationPvs(PvTable& table, Station& station, Mutex& mutex);

    void publish(const std::string& problems);
    /// The counts and the round trip, for nrmReport.
    std::string describe();

private:
    struct Count {
        Pv& pv;
        std::function<std::uint64_t()> total;
        std::uint64_t atReset;
    };
    struct Rate {
        Pv& pv;
        const Counter& total;
        double factor;
        std::uint64_t before;
    };

    void publishRates(Nanos now);

    Station& station_;
    Pv &state_, &problem_, &secondMaster_, &shot_, &slaves_;
    MeasurePvs roundTrip_;
    std::vector<Count> counts_;
    std::vector<Rate> rates_;
    Nanos ratesSince_ = noTime;
};

} // namespace rtloop::nrm
