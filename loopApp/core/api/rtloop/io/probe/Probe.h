#pragma once

#include <string>
#include <vector>

namespace rtloop {

/// Gives a line of text for each device of one type on this host, or throws Error. It must drive nothing.
using ListDevices = std::vector<std::string> (*)();

bool registerProbe(const char* type, ListDevices list);

} // namespace rtloop

/// Has loopProbe call `list`. It belongs beside RTLOOP_NODE_TYPE, once in a file.
#define RTLOOP_PROBE(type, list) [[maybe_unused]] static const bool rtloopProbe = rtloop::registerProbe(type, list)
