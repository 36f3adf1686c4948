#pragma once

#include <rtloop/table/Table.h>

namespace rtloop {

/// One column of a text table, or its only row, as words. Throws Error with the line and the cause.
std::vector<std::string> readNames(const std::string& path, const TableOptions& options);

} // namespace rtloop
