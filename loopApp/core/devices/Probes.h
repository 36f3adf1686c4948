#pragma once

#include <map>

#include <rtloop/io/probe/Probe.h>

namespace rtloop {

/// What RTLOOP_PROBE has registered, by type.
std::map<std::string, ListDevices> registeredProbes();

} // namespace rtloop
