#include "ChainReach.h"

#include <algorithm>

#include <dbAccess.h>
#include <dbCommon.h>
#include <menuScan.h>

namespace rtloop {
namespace {

/// The record that a link processes, or null.
dbCommon* processedBy(const DBLINK& link, dbfType type) {
    DBADDR target;
    if (link.type != DB_LINK || dbNameToAddr(link.value.pv_link.pvname, &target) != 0)
        return nullptr;
    const bool writesProc = type == DBF_OUTLINK && target.pfield == &target.precord->proc;
    const bool asksPassive = type == DBF_FWDLINK || (link.value.pv_link.pvlMask & pvlOptPP) != 0;
    return writesProc || (asksPassive && target.precord->scan == menuScanPassive) ? target.precord : nullptr;
}

} // namespace

std::vector<dbCommon*> processedAfter(std::vector<dbCommon*> records) {
    for (std::size_t done = 0; done < records.size(); ++done) {
        const dbCommon* const record = records[done];
        const dbRecordType& type = *record->rdes;
        for (short index = 0; index < type.no_links; ++index) {
            const dbFldDes& field = *type.papFldDes[type.link_ind[index]];
            const auto& link = *reinterpret_cast<const DBLINK*>(reinterpret_cast<const char*>(record) + field.offset);
            dbCommon* const next = processedBy(link, field.field_type);
            if (next && std::find(records.begin(), records.end(), next) == records.end())
                records.push_back(next);
        }
    }
    return records;
}

} // namespace rtloop
