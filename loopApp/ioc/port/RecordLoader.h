#pragma once

#include "Port.h"

namespace rtloop {

/// Throws Error if a port with this many PVs, or more, could not load its records.
void refuseTooManyRecords(std::size_t count);

/// Seals the port and loads its templates. Throws Error, and loads nothing, if a name is unfit or taken.
void loadRecords(Port& port, const std::string& prefix);

} // namespace rtloop
