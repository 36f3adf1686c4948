#pragma once

#include <string>

#include <rtloop/pv/PvTable.h>

namespace rtloop {

/// Once the table's records are loaded. If the IOC has QSRV, iocInit then makes the PVA group <prefix>PVI, from which
/// ophyd-async builds a device, and a group for each of its sub-devices.
void servePvi(PvTable& table, const std::string& prefix);

} // namespace rtloop
