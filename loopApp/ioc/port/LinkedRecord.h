#pragma once

#include <rtloop/pv/PvTable.h>

struct dbCommon;

namespace rtloop {

class Port;

/// A record whose link leads to an entry of a port, through either binding.
struct LinkedRecord {
    /// All of them, once their links have been parsed. Those that failed to initialise are left out.
    static std::vector<LinkedRecord> all();

    /// Whether it has an info item of this name.
    bool hasInfo(const char* name) const;

    // These need the record's lock, once the IOC runs.
    Value value() const { return valueOfRecord(*record); }
    void load(const Reading& reading) const { loadRecord(*record, reading); }

    dbCommon* record;
    Port* port;
    Pv* pv;
    bool isOutput;
    Value (*valueOfRecord)(const dbCommon&);
    void (*loadRecord)(dbCommon&, const Reading&);
};

} // namespace rtloop
