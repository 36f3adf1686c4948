// Device support that points a waveform at its PV's slice of a capture, so that no record has a copy of its own.
#include <array>
#include <cstdlib>
#include <set>
#include <utility>

#include <dbAccessDefs.h>
#include <dbAddr.h>
#include <dbCommon.h>
#include <dbConvert.h>
#include <devSup.h>
#include <menuFtype.h>
#include <waveformRecord.h>

#include <rtloop/options/Error.h>

#include "BadLink.h"
#include "RecordLink.h"

#include <epicsExport.h>

namespace rtloop {
namespace {

struct Borrower {
    RecordLink link;
    /// What BPTR points at.
    ArraySlice slice;
};

// Neither changes once the IOC runs.
auto& borrowers = *new std::set<const dbCommon*>;
std::array<PUTCONVERTFUNC, DBR_ENUM + 1> originalPuts;

template <std::size_t type>
long putUnlessBorrowed(DBADDR* field, const void* from, long count, long room, long offset) {
    return borrowers.count(field->precord) ? S_db_noMod : originalPuts[type](field, from, count, room, offset);
}

/// Base copies a put into an array before it asks the record, and that would spoil the only copy of a post-mortem.
/// So it is refused in Base's table of conversions. SPC_NOMOD would turn off the filters for arrays.
template <std::size_t... types>
void guardPuts(std::index_sequence<types...>) {
    ((originalPuts[types] = std::exchange(dbPutConvertRoutine[types][DBF_DOUBLE], putUnlessBorrowed<types>)), ...);
}

long initialiseWaveform(dbCommon* common) {
    auto& record = *reinterpret_cast<waveformRecord*>(common);
    try {
        const RecordLink link(record.inp.value.instio.string, Pv::Type::Array, false);
        ArraySlice slice = link.pv->read().slice;
        if (record.ftvl != menuFtypeDOUBLE || !slice.data)
            throw Error("it must be a capture's waveform, with FTVL DOUBLE");
        std::free(std::exchange(record.bptr, const_cast<double*>(slice.data.get())));
        record.dpvt = new Borrower{link, std::move(slice)};
        if (borrowers.empty())
            guardPuts(std::make_index_sequence<originalPuts.size()>());
        borrowers.insert(common);
    } catch (const std::exception& error) {
        return refuseLink(*common, error);
    }
    return 0;
}

long scanList(int, dbCommon* record, IOSCANPVT* scan) {
    if (!record->dpvt)
        return S_dev_NoInit;
    *scan = static_cast<Borrower*>(record->dpvt)->link.scan;
    return 0;
}

long readWaveform(waveformRecord* record) {
    auto& borrower = *static_cast<Borrower*>(record->dpvt);
    borrower.slice = borrower.link.pv->read().slice;
    record->bptr = const_cast<double*>(borrower.slice.data.get());
    record->nord = std::min<std::size_t>(borrower.slice.size, record->nelm);
    if (record->tse == epicsTimeEventDeviceTime)
        record->time = borrower.link.time();
    return 0;
}

wfdset devRtloopCapture{{5, nullptr, nullptr, initialiseWaveform, scanList}, readWaveform};

} // namespace

extern "C" {
epicsExportAddress(dset, devRtloopCapture);
}

} // namespace rtloop
