// Autosave's pass 0 sets VAL before the records are initialised. Device support, asyn's too, then overwrites it
// with the script's value. This puts it back, in time for the record's first processing.
#include <algorithm>
#include <map>

#include <dbAccess.h>
#include <dbStaticLib.h>
#include <initHooks.h>
#include <menuPini.h>

#include "LinkedRecord.h"
#include "UsedValues.h"

#include <epicsExport.h>

namespace rtloop {
namespace {

struct Restored {
    /// VAL as it lay in the record.
    char bytes[sizeof(double)];
};

std::map<const dbCommon*, Restored> restored;

/// Links have not been parsed yet, so this cannot tell whose record it is. Only settings are processed at the
/// start: Enable and the buttons are never restored.
void note(const DBENTRY& entry) {
    const auto* const record = static_cast<dbCommon*>(entry.precnode->precord);
    const dbFldDes* const field = entry.precordType->pvalFldDes;
    if (record->udf || record->pini != menuPiniYES || !field || field->field_type < DBF_CHAR ||
        field->field_type > DBF_ENUM)
        return;
    std::copy_n(reinterpret_cast<const char*>(record) + field->offset, field->size, restored[record].bytes);
}

void putBack(const LinkedRecord& linked) {
    const auto saved = restored.find(linked.record);
    DBADDR field;
    double present = 0;
    if (saved == restored.end() || !linked.isOutput || dbNameToAddr(linked.record->name, &field) != 0 ||
        dbGet(&field, DBR_DOUBLE, &present, nullptr, nullptr, nullptr) != 0)
        return;
    // Any value but the script's comes from pass 1, which has the last word.
    if (Value::of(present) == Value::of(linked.pv->read().value.number))
        dbPut(&field, field.dbr_field_type, saved->second.bytes, 1);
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
    if (state == initHookAfterFinishDevSup)
        restoreUsedValues();
    if (state == initHookAfterInitialProcess)
        preloadUsedValues();
    if (state != initHookAfterInitDatabase || restored.empty())
        return;
    for (const LinkedRecord& linked : LinkedRecord::all())
        putBack(linked);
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
