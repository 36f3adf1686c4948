#pragma once

#include "Device.h"

namespace rtloop {

/// Keeps trying a device that was away when its loop was to start, and takes it safe when it is back.
/// It lives as long as the process, since a driver may keep its thread for ever.
class LateOpening {
public:
    LateOpening(const std::string& loopName, Device& device);

    /// Waits out a ramp, and starts no other try. Returns false if a write hangs, and the device must be left alone.
    bool stop();

private:
    void keepTrying();
    bool ramp();

    const std::string loopName_;
    Device& device_;
    std::atomic<bool> isStopped_{false};
    /// When the write began that is under way or next, during a ramp.
    std::atomic<Nanos> writesAt_{noTime};
};

} // namespace rtloop
