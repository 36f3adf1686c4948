#pragma once

#include "NrmPvs.h"
#include "NrmStation.h"
#include "Port.h"

namespace rtloop::nrm {

/// A station in an IOC, with its threads and PVs. It lives as long as the process.
class Network {
public:
    /// These throw Error.
    static Network& create(const std::string& name, const std::string& options);
    static Network& find(const std::string& name);
    static const std::vector<Network*>& all();

    Port& port() { return port_; }
    Station& station() noexcept { return *station_; }
    Protocol& protocol() noexcept { return station_->protocol(); }

    /// These two are for set-up, which ends when iocInit has initialised the records.
    Writer& addWriter(std::uint32_t offset, Type type, std::size_t count, const std::string& user);
    /// Has an ordinary thread call `scan` at the rate of the option `scanRate`.
    void addScan(std::function<void(Nanos now)> scan) { scans_.push_back(std::move(scan)); }

    /// Why a write to `range` is dropped.
    std::string whyNotOwned(Range range);
    std::string report(int level);

private:
    struct Threads {
        int cpu;
        unsigned priority;
        Nanos scanPeriod;
    };
    friend struct NetworkHooks;

    Network(const std::string& name, std::unique_ptr<Station> station, Threads threads);
    void start();
    void stopServing();
    Nanos update();

    std::unique_ptr<Station> station_;
    Threads threads_;
    Port& port_;
    Mutex mutex_;
    StationPvs pvs_;
    std::vector<std::function<void(Nanos)>> scans_;
    std::vector<std::string> writers_;
    std::string problemsLogged_;
    bool hasStarted_ = false;
    std::unique_ptr<Thread> runner_;
    std::unique_ptr<PeriodicThread> maintainer_, scanner_;
};

} // namespace rtloop::nrm
