#pragma once

#include <set>

#include "Port.h"

namespace rtloop {

/// Seals the port and loads its templates, but for the optional ones. Throws Error, and loads nothing, if a name is
/// unfit or taken.
void loadRecords(Port& port, const std::string& prefix);
/// As iocInit begins, so that a site's own record keeps its name. Returns the entries whose names are unfit or taken.
std::set<std::string> loadOptionalRecords(Port& port, const std::string& prefix);

} // namespace rtloop
