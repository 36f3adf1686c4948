#include "Setpoint.h"

#include <algorithm>
#include <utility>

#include <alarm.h>
#include <dbAccess.h>
#include <dbEvent.h>
#include <dbLock.h>
#include <iocInit.h>
#include <menuPini.h>
#include <menuScan.h>
#include <recGbl.h>

#include <rtloop/options/Numbers.h>

#include "Command.h"
#include "LinkFields.h"
#include "Setpoints.h"
#include "ValueWatch.h"

namespace rtloop {
namespace {

constexpr Nanos patience = second;

auto& invalidValueListeners = *new std::map<const Pv*, std::function<void(const std::string&)>>;

class RecordLock {
public:
    explicit RecordLock(dbCommon& record) : record_(record) { dbScanLock(&record_); }
    ~RecordLock() { dbScanUnlock(&record_); }
    RecordLock(const RecordLock&) = delete;
    RecordLock& operator=(const RecordLock&) = delete;

private:
    dbCommon& record_;
};

} // namespace

void onInvalidValue(const Pv& entry, std::function<void(const std::string&)> tell) {
    invalidValueListeners[&entry] = std::move(tell);
}

Setpoint::Setpoint(const LinkedRecord& linked, Setpoints& all)
    : linked_(linked), record_(*linked.record), pv_(*linked.pv), all_(all),
      original_(reinterpret_cast<const Support*>(record_.dset)), followsEntry_(linked.hasInfo("rtloop:setpoint")),
      provenance_(record_), wasPut_(record_.pini != menuPiniNO) {
    support_.common = original_->common;
    support_.write = [](dbCommon* record) { return reinterpret_cast<Support*>(record->dset)->owner->process(); };
    support_.convert = original_->common.number > 5 ? original_->convert : nullptr;
    support_.owner = this;
    record_.dset = &support_.common;
    notePuts(record_, [this] {
        wasPut_ = true;
        provenance_.notePut();
        // In case the record does not process.
        if (getIocState() == iocRunning)
            all_.notePut(*this, false);
    });
    // Such as Enable, which a request file may name all the same.
    if (followsEntry_ && !wasPut_)
        showEntry();
}

long Setpoint::process() {
    const bool wasPut = std::exchange(wasPut_, false);
    const std::string whyInvalid = provenance_.whyInvalid();
    const bool dolHasNews = provenance_.isClosedLoop() && (wasInvalid_ || !whyInvalid.empty());
    // DOL, HIGH and the drive limits change the value with no put.
    const bool writes = !isRefreshing_ && (!followsEntry_ || wasPut || dolHasNews || !(linked_.value() == shown_));
    if (writes)
        write(whyInvalid);
    else if (followsEntry_ && !whyInvalid.empty())
        showEntry();
    raiseAlarm();
    return writes && isRefused_ ? -1 : 0;
}

/// A link without PP leaves a value in the record that the loop does not use. To process the record here would
/// run its forward link, which the writer has chosen not to.
void Setpoint::judgeUnprocessedPut() {
    if (!wasPut_ || !followsEntry_ || record_.scan != menuScanPassive || record_.stat == DISABLE_ALARM ||
        provenance_.isClosedLoop())
        return;
    // An ao's value is its OVAL, which only processing changes.
    const Value held = std::string_view(record_.rdes->name) == "ao"
                           ? Value::of(*static_cast<const double*>(fieldOf(record_, "VAL")))
                           : linked_.value();
    if (const std::string whyInvalid = provenance_.whyPutIsInvalid(); !whyInvalid.empty())
        write(whyInvalid);
    else if (!(held == shown_))
        recGblSetSevrMsg(&record_, STATE_ALARM, MINOR_ALARM, "Not in use until it processes");
    else
        return;
    raiseAlarm();
    if (const unsigned changes = recGblResetAlarms(&record_))
        db_post_events(&record_, nullptr, changes | DBE_VALUE | DBE_LOG);
}

void Setpoint::write(const std::string& whyInvalid) {
    const double before = pv_.read().value.number;
    if (followsEntry_)
        shown_ = linked_.value();
    // asyn would take a lock that all of the port's writes share, and device support would copy an array again.
    const bool isDirect = followsEntry_ && (pv_.isUrgent() || shown_.elements);
    wasInvalid_ = !whyInvalid.empty();
    isRefused_ = wasInvalid_ || (isDirect ? !pv_.write(shown_).empty() : original_->write(&record_) != 0);
    if (wasInvalid_) {
        // To keep the last value of Enable would be to take a lost permit for a good one.
        if (pv_.isUrgent())
            pv_.write(Value::of(0.0));
        if (const auto listener = invalidValueListeners.find(&pv_); listener != invalidValueListeners.end())
            listener->second(whyInvalid);
        pv_.complain(whyInvalid);
    }
    // A loop reports on its parameters itself, since it takes them as one set.
    if (followsEntry_ && pv_.isSetting() && getIocState() < iocRunning)
        logRestored(before);
    if (followsEntry_ && isRefused_)
        showEntry();
    notePut();
}

void Setpoint::logRestored(double script) const {
    if (asSaved(script) != asSaved(shown_.number))
        printMessage(std::string(record_.name) + (isRefused_ ? " cannot be" : " is") + " restored as " +
                     formatAsSaved(shown_.number) + "; the script has " + formatAsSaved(script));
}

void Setpoint::notePut() {
    const std::optional<std::uint64_t> update = all_.nextUpdate();
    if (!update)
        return;
    // Of the puts that no client waits for, the oldest is the first to be late, and the newest the last to be taken.
    const auto isPlain = [](const Put& put) { return !put.completion.isAwaited(); };
    if (std::count_if(puts_.begin(), puts_.end(), isPlain) > 1)
        puts_.erase(std::find_if(puts_.rbegin(), puts_.rend(), isPlain).base() - 1);
    puts_.push_back({*update, isRefused_ ? 0 : pv_.awaited(), !isRefused_ && pv_.isUnderWay(),
                     MonotonicClock::now() + patience, Completion(record_), isRefused_});
    all_.notePut(*this, puts_.back().completion.isAwaited());
}

void Setpoint::showEntry() {
    const Reading reading = pv_.read();
    linked_.load(reading);
    // An array is shared with the entry, so that it takes no more memory and no time to compare.
    shown_ = reading.value.elements ? reading.value : linked_.value();
    wasPut_ = false;
    provenance_.forget();
}

void Setpoint::raiseAlarm() {
    severityShown_ = pv_.read().severity;
    // The first alarm of a severity would stay: UDF for a NaN that it no longer holds, or asyn's READ for an array.
    if (isRefused_)
        record_.nsev = NO_ALARM;
    if (isRefused_ || severityShown_ == Severity::Invalid)
        recGblSetSevrMsg(&record_, WRITE_ALARM, INVALID_ALARM, "Refused: see LastError");
    else if (isLate_)
        recGblSetSevrMsg(&record_, TIMEOUT_ALARM, INVALID_ALARM, "Not yet in effect");
    else if (severityShown_ != Severity::None)
        recGblSetSevrMsg(&record_, STATE_ALARM, static_cast<epicsEnum16>(severityShown_), "Held until Apply");
}

/// Processing posts the value and the alarm, with the record's own limits and dead bands.
void Setpoint::refresh() {
    isRefreshing_ = true;
    dbProcess(&record_);
    isRefreshing_ = false;
}

void Setpoint::follow() {
    const RecordLock lock(record_);
    const Reading reading = pv_.read();
    const bool differs = followsEntry_ && !(reading.value == shown_);
    if (differs)
        showEntry();
    else if (followsEntry_ && reading.value.elements)
        shown_ = reading.value;
    // Its owner says that the cause of the refusal has gone.
    if (severityShown_ == Severity::Invalid && reading.severity != Severity::Invalid)
        isRefused_ = false;
    // One such as Enable has no PINI, and would have no time and the status UDF until its first put.
    const bool isUnprocessed = followsEntry_ && record_.stat == UDF_ALARM;
    if (differs || isUnprocessed || reading.severity != severityShown_)
        refresh();
}

/// Returns whether its client has waited long enough.
bool Setpoint::advance(Put& put, const Progress& shown, Nanos now) {
    if (put.isUnderWay && !pv_.isUnderWay()) {
        put.isUnderWay = false;
        put.update = all_.nextUpdate().value_or(0);
    }
    put.isTaken = !put.isUnderWay && put.generation <= shown.generation;
    const bool isShown = put.update <= shown.update;
    if (!put.isLate && now >= put.deadline && !(put.isTaken && (isShown || !put.completion.isAwaited()))) {
        pv_.complain(put.isTaken      ? "the readbacks have not caught up within a second"
                     : put.isUnderWay ? "it has not finished within a second, and goes on"
                                      : "the loop has not taken it within a second, and will when it goes on");
        put.isLate = true;
        // One more update brings that text.
        put.update = all_.nextUpdate().value_or(0);
        put.deadline = now + patience / 2;
        return put.update == 0;
    }
    return isShown ? put.isTaken || put.isLate : now >= put.deadline;
}

Setpoint::Left Setpoint::settle(const Progress& shown, Nanos now) {
    const RecordLock lock(record_);
    judgeUnprocessedPut();
    follow();
    std::vector<std::pair<Completion, bool>> done;
    Left left;
    bool isLate = false;
    for (Put put : std::exchange(puts_, {})) {
        if (advance(put, shown, now)) {
            // A ClearFault whose device does not open fails only later.
            const bool hasFailed = put.isRefused || !put.isTaken || severityShown_ == Severity::Invalid;
            done.emplace_back(std::exchange(put.completion, {}), hasFailed);
        }
        if (put.isTaken && !put.completion.isAwaited() && (!put.isLate || put.update <= shown.update))
            continue;
        puts_.push_back(put);
        left.puts = true;
        left.clients |= put.completion.isAwaited();
        isLate |= put.isLate;
    }
    if (std::exchange(isLate_, isLate) != isLate)
        refresh();
    for (auto& [completion, hasFailed] : done)
        completion.release(record_, hasFailed);
    return left;
}

} // namespace rtloop
