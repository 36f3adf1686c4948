#pragma once

#include <optional>

#include <mcorePlacement.h>

#include "Thread.h"

namespace rtloop {

/// Takes the real-time priority from a thread that hangs without sleeping, and gives it back afterwards. Otherwise
/// that thread starves its CPU, which may be the only one that the PVs and the drivers' workers have.
class SpinCurb {
public:
    /// Call it regularly. `mayHang` says whether there is any reason to suspect the thread.
    void update(const Thread& thread, bool mayHang, Nanos now);

private:
    Nanos suspectedAt_ = noTime;
    Nanos cpuTimeThen_ = 0;
    /// While it is curbed.
    std::optional<mcore::Placement> before_;
};

} // namespace rtloop
