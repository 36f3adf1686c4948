// Matrices and tables as people save them. docs/reference/table-files.md describes the format.
#pragma once

#include <string>
#include <vector>

namespace rtloop {

/// At least one finite number.
struct Table {
    std::size_t rows = 0;
    std::size_t columns = 0;
    /// Row by row.
    std::vector<double> values;
};

/// Throws Error with the line and the cause.
Table readTable(const std::string& path);
/// The same, for the bytes of a file.
Table parseTable(std::string bytes);

} // namespace rtloop
