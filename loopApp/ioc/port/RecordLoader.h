#pragma once

#include <set>

#include "Port.h"

namespace rtloop {

/// Seals the port and loads its templates. Throws Error, and loads nothing, if a name is unfit or taken. An optional
/// template is then left out instead, and the names of its entries are returned.
std::set<std::string> loadRecords(Port& port, const std::string& prefix);

} // namespace rtloop
