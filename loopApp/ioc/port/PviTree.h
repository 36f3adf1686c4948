#pragma once

#include <map>
#include <string>

#include <rtloop/pv/PvTable.h>

namespace rtloop {

/// A port's records, arranged as the devices and signals that ophyd-async expects of a PVI structure.
struct PviTree {
    struct Address {
        /// A record's name, or that of a PVA group.
        std::string name;
        /// Such as ".VAL$".
        std::string suffix;
        bool isGroup = false;
    };
    /// By PVI's letter for the access: r, w, rw or x.
    using Signal = std::map<std::string, Address>;

    /// What the names of its records begin with.
    std::string prefix;
    // The keys are fit to be Python attributes, and no two are the same.
    std::map<std::string, Signal> signals;
    std::map<std::string, PviTree> devices;
};

/// Between the loading of the records and their initialisation.
PviTree pviTreeOf(PvTable& table, const std::string& prefix);

} // namespace rtloop
