#pragma once

#include "NodeEntry.h"

namespace rtloop {

/// A claim on a device as a whole, by its type and options, for the sake of one that holds no Claim on its outputs.
/// It waits for the guardian of an IOC that had the device. It refuses a second IOC only if an option names a file,
/// since nothing else shows that two IOCs mean the same hardware. Nodes of one IOC may share it.
class DeviceClaim {
public:
    /// Throws Error.
    DeviceClaim(const std::string& loopName, const NodeEntry& device);
    ~DeviceClaim();
    DeviceClaim(const DeviceClaim&) = delete;
    DeviceClaim& operator=(const DeviceClaim&) = delete;

private:
    /// Empty if nothing is held.
    std::string key_;
};

} // namespace rtloop
