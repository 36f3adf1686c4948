// Makes each of rtloop's ports an asynPortDriver, for asyn's standard device support.
#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include <dbAccess.h>
#include <dbLock.h>
#include <menuScan.h>

#include <rtloop/options/Error.h>

#include "AsynRecords.h"
#include "PortDriver.h"
#include "QueueTurns.h"

#include <epicsExport.h>

namespace rtloop {
namespace {

/// asyn keeps a value in the record's own ring until a scan takes it. If Base has dropped that scan, the record would
/// stay one value behind for ever. A scan too many only reads the parameter again.
void makeUpForLostScans(const Pv& pv) {
    for (dbCommon* record : asynRecordsOf(pv)) {
        dbScanLock(record);
        if (record->scan == menuScanI_O_Intr)
            dbProcess(record);
        dbScanUnlock(record);
    }
}

/// Sends an update's changes in batches. What the queue or the time does not allow is left for the next call, and
/// what changes meanwhile makes up the update after it.
class AsynBinding final : public Binding {
public:
    explicit AsynBinding(Port& port) : driver_(*new PortDriver(port)) {}

private:
    struct Change {
        const Pv* pv;
        Reading reading;
    };

    void notify(const std::vector<Pv*>& changes, const epicsTimeStamp& time) override {
        // The publisher has other work, and a real-time priority. The first call is iocInit's.
        const Nanos deadline = MonotonicClock::now() + (++calls_ == 1 ? 2 * second : 50 * millisecond);
        for (const Pv* pv : changes)
            if (driver_.isParameter(*pv))
                changed_.emplace(pv->index(), pv);
        if (!sendUnsent(deadline))
            return;
        takeSnapshot(time);
        sendUnsent(deadline);
    }

    std::size_t backlog() const override { return calls_ - callsShown_; }

    void takeSnapshot(const epicsTimeStamp& time) {
        time_ = time;
        callsInSnapshot_ = calls_;
        for (const auto& [index, pv] : std::exchange(changed_, {}))
            unsent_.push_back({pv, pv->read()});
        // Arrays go first, so that a PVA group is whole when its scalar updates.
        std::stable_partition(unsent_.begin(), unsent_.end(),
                              [](const Change& change) { return change.pv->type() == Pv::Type::Array; });
    }

    /// Returns whether the records have all of it.
    bool sendUnsent(Nanos deadline) {
        while (turns_.awaitBatch(deadline)) {
            if (unsent_.empty()) {
                callsShown_ = callsInSnapshot_;
                return true;
            }
            if (!turns_.beginBatch(deadline))
                break;
            sendBatch(deadline);
        }
        return false;
    }

    void sendBatch(Nanos deadline) {
        const std::size_t most = QueueTurns::batchSize();
        std::vector<const Pv*> sent;
        for (std::size_t scans = 0; !unsent_.empty(); unsent_.pop_front()) {
            const Change& change = unsent_.front();
            scans += asynRecordsOf(*change.pv).size();
            if (!sent.empty() && (scans > most || MonotonicClock::now() > deadline))
                break;
            driver_.publish(*change.pv, change.reading, time_);
            sent.push_back(change.pv);
        }
        if (!turns_.endBatch())
            for (const Pv* pv : sent)
                makeUpForLostScans(*pv);
    }

    PortDriver& driver_;
    QueueTurns& turns_ = *new QueueTurns;
    /// By index. They wait for the next snapshot.
    std::map<std::size_t, const Pv*> changed_;
    /// What is left of the snapshot, and its time.
    std::deque<Change> unsent_;
    epicsTimeStamp time_{};
    /// Of notify(): all, those whose changes are in the snapshot, and those whose changes the records show.
    std::size_t calls_ = 0, callsInSnapshot_ = 0, callsShown_ = 0;
};

void rtloopAsynRegister() {
    Port::useDriver("asyn", [](Port& port) -> std::unique_ptr<Binding> {
        if (findAsynPortDriver(port.name().c_str()))
            throw Error("there is an asyn port named " + port.name() + " already");
        return std::make_unique<AsynBinding>(port);
    });
}

} // namespace

extern "C" {
epicsExportRegistrar(rtloopAsynRegister);
}

} // namespace rtloop
