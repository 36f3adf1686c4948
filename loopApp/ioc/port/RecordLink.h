#pragma once

#include <dbScan.h>

#include "Port.h"

namespace rtloop {

class ScanBinding;

/// What a record with rtloop's own device support is attached to.
struct RecordLink {
    /// Reads "rtloop(PORT)NAME". Throws Error if it names no entry of this type and direction.
    RecordLink(const std::string& text, Pv::Type type, bool forWriting);

    /// That of the port's last update.
    epicsTimeStamp time() const;

    Pv* pv;
    IOSCANPVT scan;

private:
    ScanBinding* binding_;
};

} // namespace rtloop
