#pragma once

#include "DaqmxDevice.h"

namespace rtloop::daqmx {

/// Sets the time between the conversions of a task that has its inputs and its clock, and verifies the task. The
/// report gets the scan's time, from what the driver has made of it. Throws Error.
void paceConversions(const Task& scan, const DeviceInfo& device, const BoardOptions& options,
                     const std::vector<Span>& ranges, BoardReport& report);

} // namespace rtloop::daqmx
