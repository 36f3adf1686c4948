#pragma once

#include "Loop.h"

namespace rtloop {

/// The PVs that say how long each block takes, served by db/profile.template.
class ProfilePvs {
public:
    explicit ProfilePvs(PvTable& table);

    /// For a loop that has been closed.
    void attach(Loop& loop);

    /// At each update, with all that has been timed. Returns whether a new profile begins, so that `times` must go.
    bool publish(const BlockTimes& times);

private:
    void show(const BlockTimes& times);

    PvTable& table_;
    Pv &wanted_, &readback_, &mean_, &max_, &slowest_, &count_;
    Runner* runner_ = nullptr;
    std::vector<std::string> blockNames_;
    bool isOn_ = false;
};

} // namespace rtloop
