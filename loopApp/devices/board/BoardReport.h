#pragma once

#include <cmath>

#include <rtloop/pv/PvTable.h>

namespace rtloop {

/// What came out of setting a board up, for its PVs and the console. None of it is for the loop thread.
class BoardReport {
public:
    /// Forgets the previous opening.
    void clear();
    /// A repeat is dropped.
    void warn(const std::string& text);
    /// For a default conversion time that the loop's rate has cut short.
    void warnOfUnsettledInputs(Nanos conversion, Nanos needed);
    void setScanTime(Nanos time);

    void addPvs(PvTable& table, const std::string& node, bool hasScanTime);
    /// Only the first call prints. Later ones come from ClearFault, which a blocked console must not hold up.
    void printWarnings(const std::string& owner);

private:
    void updatePvs();

    std::vector<std::string> warnings_;
    double scanMicroseconds_ = NAN;
    bool hasPrinted_ = false;
    Pv* warningPv_ = nullptr;
    Pv* scanTimePv_ = nullptr;
};

} // namespace rtloop
