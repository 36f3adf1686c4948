#include "LinkedRecord.h"

#include <dbAccess.h>
#include <dbStaticLib.h>

#include <rtloop/options/Names.h>

#include "Port.h"
#include "RecordValues.h"

namespace rtloop {
namespace {

/// A link is such as "asyn(fb)ctl:kp". Returns false if it leads to none of our ports.
bool findTarget(LinkedRecord& linked) {
    const DBLINK* const link = dbGetDevLink(linked.record);
    if (!link || link->type != INST_IO)
        return false;
    const std::string_view text = link->value.instio.string;
    const std::size_t opening = text.find('(');
    const std::size_t closing = text.find(')');
    if (opening > closing || closing == text.npos)
        return false;
    if (const std::string_view driver = trimmed(text.substr(0, opening)); driver != "asyn" && driver != "rtloop")
        return false;
    const std::string_view address = text.substr(opening + 1, closing - opening - 1);
    linked.port = Port::find(std::string(trimmed(address.substr(0, address.find_first_of(", ")))));
    linked.pv = linked.port ? linked.port->table().find(std::string(trimmed(text.substr(closing + 1)))) : nullptr;
    return linked.pv != nullptr;
}

/// A waveform reads or writes, as its DTYP says.
bool classify(LinkedRecord& linked, const waveformRecord& record) {
    const std::string_view deviceType = dbDTYPtoDevSup(record.rdes, record.dtyp)->choice;
    linked.isOutput = deviceType.find("Out") != deviceType.npos || deviceType.find("Write") != deviceType.npos;
    return record.ftvl == menuFtypeDOUBLE || record.ftvl == menuFtypeCHAR || record.ftvl == menuFtypeUCHAR;
}

template <typename Record>
void collect(const char* type, bool isOutput, std::vector<LinkedRecord>& all) {
    LinkedRecord linked{};
    linked.isOutput = isOutput;
    linked.valueOfRecord = [](const dbCommon& record) { return valueOf(reinterpret_cast<const Record&>(record)); };
    linked.loadRecord = [](dbCommon& record, const Reading& reading) {
        load(reinterpret_cast<Record&>(record), reading);
    };
    DBENTRY entry;
    dbInitEntry(pdbbase, &entry);
    for (long none = dbFindRecordType(&entry, type) || dbFirstRecord(&entry); !none; none = dbNextRecord(&entry)) {
        linked.record = static_cast<dbCommon*>(entry.precnode->precord);
        if (dbIsAlias(&entry) || linked.record->pact || !linked.record->dset || !findTarget(linked))
            continue;
        if constexpr (std::is_same_v<Record, waveformRecord>)
            if (!classify(linked, *reinterpret_cast<waveformRecord*>(linked.record)))
                continue;
        all.push_back(linked);
    }
    dbFinishEntry(&entry);
}

} // namespace

std::vector<LinkedRecord> LinkedRecord::all() {
    std::vector<LinkedRecord> all;
    collect<aiRecord>("ai", false, all);
    collect<biRecord>("bi", false, all);
    collect<mbbiRecord>("mbbi", false, all);
    collect<longinRecord>("longin", false, all);
    collect<int64inRecord>("int64in", false, all);
    collect<lsiRecord>("lsi", false, all);
    collect<aoRecord>("ao", true, all);
    collect<boRecord>("bo", true, all);
    collect<mbboRecord>("mbbo", true, all);
    collect<longoutRecord>("longout", true, all);
    collect<lsoRecord>("lso", true, all);
    collect<waveformRecord>("waveform", false, all);
    return all;
}

bool LinkedRecord::hasInfo(const char* name) const {
    DBENTRY entry;
    dbInitEntryFromRecord(record, &entry);
    const bool found = dbFindInfo(&entry, name) == 0;
    dbFinishEntry(&entry);
    return found;
}

} // namespace rtloop
