#include "ValueWatch.h"

#include <cstring>
#include <unordered_map>

#include <dbAccess.h>
#include <dbStaticLib.h>
#include <epicsThread.h>
#include <recSup.h>
#include <special.h>

namespace rtloop {
namespace {

struct Watched {
    /// Null for a readback.
    std::function<void()> onPut;
    LinkedRecord readback;
};

struct Original {
    rset support;
    bool wasSpecial;
};

// Neither changes once the IOC runs.
auto& watched = *new std::unordered_map<const dbCommon*, Watched>;
auto& originals = *new std::unordered_map<const dbRecordType*, Original>;

const Watched* watchOn(const DBADDR& field) {
    const auto found = watched.find(field.precord);
    return found == watched.end() || !dbIsValueField(field.pfldDes) ? nullptr : &found->second;
}

/// If the put of a PVA client that waits is refused, QSRV throws an exception through Base. That leaves the record
/// locked for good, and the lock that all puts with callback need. Such a put has given the record its `ppnr`.
bool mayRefuse(const dbCommon& record) {
    return !record.ppnr || std::strcmp(epicsThreadGetNameSelf(), "TCP-rx") != 0;
}

/// No one sees the value in between, since the record's lock is held.
long undoPut(const DBADDR& field, int after, Pv& entry) {
    thread_local std::string before;
    if (after) {
        before.copy(static_cast<char*>(field.pfield), before.size());
        entry.complain("it is read-only");
    } else {
        before.assign(static_cast<const char*>(field.pfield), field.field_size);
    }
    return 0;
}

/// For a VAL that lies in the record itself.
long aroundPut(DBADDR* field, int after) {
    if (const Watched* const watch = watchOn(*field)) {
        if (!watch->onPut)
            return mayRefuse(*field->precord) ? S_db_noMod : undoPut(*field, after, *watch->readback.pv);
        watch->onPut();
    }
    const Original& original = originals.at(field->pfldDes->pdbRecordType);
    if (dbIsValueField(field->pfldDes) && !original.wasSpecial)
        return 0;
    return original.support.special ? original.support.special(field, after) : S_db_noSupport;
}

/// For the others Base calls only this, once the data is in place. No one has seen it, since the lock is still held.
long afterPut(DBADDR* field, long count) {
    if (const Watched* const watch = watchOn(*field)) {
        if (!watch->onPut) {
            watch->readback.load(watch->readback.pv->read());
            if (mayRefuse(*field->precord))
                return S_db_noMod;
            watch->readback.pv->complain("it is read-only");
            return 0;
        }
        watch->onPut();
    }
    const Original& original = originals.at(field->pfldDes->pdbRecordType);
    return original.support.put_array_info ? original.support.put_array_info(field, count) : 0;
}

void install(dbRecordType& type) {
    dbFldDes& value = *type.pvalFldDes;
    if (!type.prset || !originals.insert({&type, {*type.prset, value.special != 0}}).second)
        return;
    if (value.special == SPC_DBADDR) {
        type.prset->put_array_info = afterPut;
        return;
    }
    type.prset->special = aroundPut;
    if (value.special == 0)
        value.special = SPC_MOD;
}

} // namespace

void installValueWatch() {
    DBENTRY entry;
    dbInitEntry(pdbbase, &entry);
    for (const char* type : {"ai", "bi", "mbbi", "longin", "int64in", "lsi", "ao", "bo", "mbbo", "longout", "int64out",
                             "lso", "waveform", "aao"})
        if (dbFindRecordType(&entry, type) == 0)
            install(*entry.precordType);
    dbFinishEntry(&entry);
}

void refusePuts(const LinkedRecord& readback) {
    watched[readback.record] = {nullptr, readback};
}

void notePuts(dbCommon& record, std::function<void()> onPut) {
    watched[&record] = {std::move(onPut), {}};
}

} // namespace rtloop
