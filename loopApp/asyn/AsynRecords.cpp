#include "AsynRecords.h"

#include <unordered_map>

#include <asynDriver.h>
#include <asynEpicsUtils.h>
#include <dbAccess.h>
#include <dbStaticLib.h>
#include <devSup.h>

#include "Port.h"

namespace rtloop {
namespace {

using RecordsByEntry = std::unordered_map<const Pv*, std::vector<dbCommon*>>;

/// Null unless the link leads to one of our ports.
const Pv* targetOf(DBLINK* link, asynUser* user) {
    if (!link || link->type != INST_IO)
        return nullptr;
    char* portName = nullptr;
    char* parameter = nullptr;
    int address = 0;
    const bool isAsyns = pasynEpicsUtils->parseLink(user, link, &portName, &address, &parameter) == asynSuccess;
    Port* const port = isAsyns && parameter ? Port::find(portName) : nullptr;
    const Pv* const pv = port ? port->table().find(parameter) : nullptr;
    pasynEpicsUtils->parseLinkFree(user, &portName, &parameter);
    return pv;
}

RecordsByEntry findAll() {
    RecordsByEntry found;
    asynUser* const user = pasynManager->createAsynUser(nullptr, nullptr);
    DBENTRY entry;
    dbInitEntry(pdbbase, &entry);
    for (long noType = dbFirstRecordType(&entry); !noType; noType = dbNextRecordType(&entry)) {
        for (long noRecord = dbFirstRecord(&entry); !noRecord; noRecord = dbNextRecord(&entry)) {
            auto* const record = static_cast<dbCommon*>(entry.precnode->precord);
            if (const Pv* const pv = dbIsAlias(&entry) ? nullptr : targetOf(dbGetDevLink(record), user))
                found[pv].push_back(record);
        }
    }
    dbFinishEntry(&entry);
    pasynManager->freeAsynUser(user);
    return found;
}

} // namespace

const std::vector<dbCommon*>& asynRecordsOf(const Pv& pv) {
    static const RecordsByEntry& all = *new RecordsByEntry(findAll());
    static const std::vector<dbCommon*> none;
    const auto records = all.find(&pv);
    return records == all.end() ? none : records->second;
}

} // namespace rtloop
