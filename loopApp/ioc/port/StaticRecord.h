#pragma once

#include <string>

#include <dbAccess.h>
#include <dbStaticLib.h>

namespace rtloop {

/// A record as its database file has left it.
class StaticRecord {
public:
    explicit StaticRecord(const std::string& name) {
        dbInitEntry(pdbbase, &entry_);
        exists_ = dbFindRecord(&entry_, name.c_str()) == 0;
    }
    ~StaticRecord() { dbFinishEntry(&entry_); }
    StaticRecord(const StaticRecord&) = delete;
    StaticRecord& operator=(const StaticRecord&) = delete;

    bool exists() const { return exists_; }

    // The rest is for one that exists. What it lacks is an empty text.

    std::string type() { return dbGetRecordTypeName(&entry_); }
    std::string field(const std::string& name) {
        return dbFindField(&entry_, name.c_str()) == 0 ? orEmpty(dbGetString(&entry_)) : "";
    }
    bool setField(const std::string& name, const std::string& text) {
        return dbFindField(&entry_, name.c_str()) == 0 && dbPutString(&entry_, text.c_str()) == 0;
    }
    std::string info(const char* name) { return orEmpty(dbGetInfo(&entry_, name)); }
    bool setInfo(const char* name, const std::string& text) { return dbPutInfo(&entry_, name, text.c_str()) == 0; }
    bool addAlias(const std::string& name) { return dbCreateAlias(&entry_, name.c_str()) == 0; }

private:
    static std::string orEmpty(const char* text) { return text ? text : ""; }

    DBENTRY entry_{};
    bool exists_;
};

} // namespace rtloop
