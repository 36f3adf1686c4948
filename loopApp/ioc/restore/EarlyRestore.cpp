// Autosave's pass 0 sets VAL before the records are initialised. Device support, asyn's too, then overwrites it
// with the script's value. This puts it back, in time for the record's first processing.
#include <algorithm>

#include <dbAccess.h>
#include <dbStaticLib.h>
#include <initHooks.h>
#include <menuPini.h>

#include <rtloop/options/Names.h>

#include "Port.h"

#include <epicsExport.h>

namespace rtloop {
namespace {

struct Restored {
    dbCommon* record;
    /// VAL as it lay in the record.
    char bytes[sizeof(double)];
};

std::vector<Restored> restored;

/// Null unless the link, such as "asyn(fb)ctl:kp", leads to one of our ports.
const Pv* targetOf(const DBLINK* link) {
    if (!link || link->type != INST_IO)
        return nullptr;
    const std::string_view text = link->value.instio.string;
    const std::size_t opening = text.find('(');
    const std::size_t closing = text.find(')');
    if (opening > closing || closing == text.npos)
        return nullptr;
    const std::string_view address = text.substr(opening + 1, closing - opening - 1);
    Port* const port = Port::find(std::string(trimmed(address.substr(0, address.find_first_of(", ")))));
    return port ? port->table().find(std::string(trimmed(text.substr(closing + 1)))) : nullptr;
}

/// Links have not been parsed yet, so this cannot tell whose record it is. Only settings are processed at the
/// start: Enable and the buttons are never restored.
void note(const DBENTRY& entry) {
    Restored each{static_cast<dbCommon*>(entry.precnode->precord), {}};
    const dbFldDes* const field = entry.precordType->pvalFldDes;
    if (each.record->udf || each.record->pini != menuPiniYES || !field || field->field_type < DBF_CHAR ||
        field->field_type > DBF_ENUM)
        return;
    std::copy_n(reinterpret_cast<const char*>(each.record) + field->offset, field->size, each.bytes);
    restored.push_back(each);
}

void putBack(const Restored& each) {
    const Pv* const pv = targetOf(dbGetDevLink(each.record));
    DBADDR field;
    double present = 0;
    if (!pv || !pv->writable() || dbNameToAddr(each.record->name, &field) != 0 ||
        dbGet(&field, DBR_DOUBLE, &present, nullptr, nullptr, nullptr) != 0)
        return;
    // Any value but the script's comes from pass 1, which has the last word.
    if (Value::of(present) == Value::of(pv->read().value.number))
        dbPut(&field, field.dbr_field_type, each.bytes, 1);
}

void notePassZero(initHookState state) {
    if (state != initHookAfterInitDevSup)
        return;
    DBENTRY entry;
    dbInitEntry(pdbbase, &entry);
    for (long noType = dbFirstRecordType(&entry); !noType; noType = dbNextRecordType(&entry))
        for (long noRecord = dbFirstRecord(&entry); !noRecord; noRecord = dbNextRecord(&entry))
            note(entry);
    dbFinishEntry(&entry);
}

void announce(initHookState state) {
    // Registered this late, it runs after autosave's hook.
    if (state == initHookAtIocBuild)
        initHookRegister(notePassZero);
    if (state != initHookAfterInitDatabase)
        return;
    for (const Restored& each : restored)
        putBack(each);
    restored.clear();
}

void rtloopRestoreRegister() {
    initHookRegister(announce);
}

} // namespace

extern "C" {
epicsExportRegistrar(rtloopRestoreRegister);
}

} // namespace rtloop
