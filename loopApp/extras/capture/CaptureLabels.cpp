// Serves a text PV's comma-separated words as a waveform of strings, which an NTTable needs for its labels.
#include <dbCommon.h>
#include <devSup.h>
#include <epicsStdio.h>
#include <menuFtype.h>
#include <waveformRecord.h>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

#include "BadLink.h"
#include "RecordLink.h"

#include <epicsExport.h>

namespace rtloop {
namespace {

long initialiseLabels(dbCommon* common) {
    auto& record = *reinterpret_cast<waveformRecord*>(common);
    try {
        if (record.ftvl != menuFtypeSTRING)
            throw Error("FTVL must be STRING");
        record.dpvt = new RecordLink(record.inp.value.instio.string, Pv::Type::Text, false);
    } catch (const std::exception& error) {
        return refuseLink(*common, error);
    }
    return 0;
}

long readLabels(waveformRecord* record) {
    const auto labels = split(static_cast<RecordLink*>(record->dpvt)->pv->read().value.text, ',');
    record->nord = std::min<std::size_t>(labels.size(), record->nelm);
    for (std::size_t index = 0; index < record->nord; ++index)
        epicsSnprintf(static_cast<epicsOldString*>(record->bptr)[index], MAX_STRING_SIZE, "%s", labels[index].c_str());
    return 0;
}

wfdset devRtloopLabels{{5, nullptr, nullptr, initialiseLabels, nullptr}, readLabels};

} // namespace

extern "C" {
epicsExportAddress(dset, devRtloopLabels);
}

} // namespace rtloop
