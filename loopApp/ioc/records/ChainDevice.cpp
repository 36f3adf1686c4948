// Device support for the two ends of a chain, in both builds. A link is "@LOOP NODE.SIGNAL".
#include <algorithm>
#include <cmath>

#include <aaoRecord.h>
#include <aiRecord.h>
#include <alarm.h>
#include <aoRecord.h>
#include <callback.h>
#include <dbCommon.h>
#include <devSup.h>
#include <menuFtype.h>
#include <recGbl.h>
#include <waveformRecord.h>

#include <rtloop/options/Error.h>

#include "BadLink.h"
#include "Chain.h"
#include "Links.h"

#include <epicsExport.h>

namespace rtloop {
namespace {

constexpr long noConversion = 2;

struct ChainEnd {
    Chain& chain;
    Slice slice;
};

template <typename Record>
void checkFit(const Record& record, std::size_t width) {
    if constexpr (std::is_same_v<Record, aiRecord> || std::is_same_v<Record, aoRecord>) {
        if (width != 1)
            throw Error("it names " + std::to_string(width) + " elements: name one, or use a waveform or aao record");
    } else if (record.ftvl != menuFtypeDOUBLE || record.nelm < width) {
        throw Error("it needs FTVL DOUBLE, and NELM " + std::to_string(width) + " or more");
    }
}

template <typename Record>
long attach(dbCommon* record) {
    constexpr bool writes = std::is_same_v<Record, aoRecord> || std::is_same_v<Record, aaoRecord>;
    try {
        const auto [loop, node, signal] = parseChainLink(dbGetDevLink(record)->value.instio.string);
        Chain& chain = Chain::find(loop, node);
        const Slice slice = writes ? chain.addWriter(record, signal) : chain.addReader(record, signal);
        checkFit(*reinterpret_cast<Record*>(record), slice.count);
        record->dpvt = new ChainEnd{chain, slice};
    } catch (const std::exception& error) {
        return refuseLink(*record, error);
    }
    return std::is_same_v<Record, aoRecord> ? noConversion : 0;
}

long giveScan(int, dbCommon* record, IOSCANPVT* scan) {
    const auto* const end = static_cast<const ChainEnd*>(record->dpvt);
    *scan = end ? end->chain.scanAt(std::min<unsigned>(record->prio, priorityHigh)) : nullptr;
    return end ? 0 : S_dev_NoInit;
}

/// Null when anything but the chain's own run processes the record. It then neither reads nor writes.
template <typename Record>
const ChainEnd* liveEnd(Record* record) {
    const auto* const end = static_cast<const ChainEnd*>(record->dpvt);
    if (record->tse == epicsTimeEventDeviceTime)
        epicsTimeGetCurrent(&record->time);
    return end->chain.isRunningHere() ? end : nullptr;
}

long readAi(aiRecord* record) {
    if (const ChainEnd* end = liveEnd(record))
        record->val = end->chain.inputs[end->slice.first];
    return noConversion;
}

long readWaveform(waveformRecord* record) {
    auto* const elements = static_cast<double*>(record->bptr);
    if (const ChainEnd* end = liveEnd(record)) {
        record->nord = end->slice.count;
        std::copy_n(&end->chain.inputs[end->slice.first], record->nord, elements);
    }
    if (std::any_of(elements, elements + record->nord, [](double value) { return std::isnan(value); }))
        recGblSetSevr(record, UDF_ALARM, INVALID_ALARM);
    return 0;
}

long writeAo(aoRecord* record) {
    if (const ChainEnd* end = liveEnd(record))
        end->chain.deliver(end->slice.first, record->oval, record->nsev < INVALID_ALARM);
    return 0;
}

long writeAao(aaoRecord* record) {
    const ChainEnd* const end = liveEnd(record);
    if (!end)
        return 0;
    if (record->nord < end->slice.count)
        recGblSetSevr(record, WRITE_ALARM, INVALID_ALARM);
    for (std::size_t element = 0; element < end->slice.count; ++element)
        end->chain.deliver(end->slice.first + element, static_cast<const double*>(record->bptr)[element],
                           record->nsev < INVALID_ALARM);
    return 0;
}

aidset devRtloopChainAi{{6, nullptr, nullptr, attach<aiRecord>, giveScan}, readAi, nullptr};
wfdset devRtloopChainWaveform{{5, nullptr, nullptr, attach<waveformRecord>, giveScan}, readWaveform};
aodset devRtloopChainAo{{6, nullptr, nullptr, attach<aoRecord>, nullptr}, writeAo, nullptr};
aaodset devRtloopChainAao{{5, nullptr, nullptr, attach<aaoRecord>, nullptr}, writeAao};

} // namespace

extern "C" {
epicsExportAddress(dset, devRtloopChainAi);
epicsExportAddress(dset, devRtloopChainWaveform);
epicsExportAddress(dset, devRtloopChainAo);
epicsExportAddress(dset, devRtloopChainAao);
}

} // namespace rtloop
