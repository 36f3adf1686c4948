#include "UsedValues.h"

#include <dbBase.h>
#include <dbCommon.h>
#include <waveformRecord.h>

#include "LinkedRecord.h"

namespace rtloop {
namespace {

/// Nothing else gives an input record a value this early. For an array, autosave sets NORD and leaves UDF.
bool wasRestored(const dbCommon& record) {
    if (std::string_view(record.rdes->name) != "waveform")
        return !record.udf;
    const auto& waveform = reinterpret_cast<const waveformRecord&>(record);
    return waveform.nelm == 1 ? !record.udf : waveform.nord != 0;
}

} // namespace

void restoreUsedValues() {
    for (const LinkedRecord& linked : LinkedRecord::all())
        if (linked.pv->restore && linked.hasInfo("autosaveFields") && wasRestored(*linked.record))
            linked.pv->restore(linked.value());
}

void preloadUsedValues() {
    for (const LinkedRecord& linked : LinkedRecord::all())
        if (linked.pv->restore && linked.hasInfo("autosaveFields"))
            linked.load(linked.pv->read());
}

} // namespace rtloop
