// Matrices and tables as people save them. docs/reference/table-files.md describes the formats.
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
    /// Sentences for a message about the shape, or empty: that the commas may be decimal commas, and that a column was
    /// taken for the rows' names.
    std::string doubt{}, leftOut{};
};

struct TableOptions {
    enum class FirstRow { Auto, Names, Numbers };

    /// Names, or numbers from 1, as in "current,field" or "2,4-6". Empty for all.
    std::string columns;
    FirstRow firstRow = FirstRow::Auto;
    /// What stands before `columns` and `firstRow` in a startup script, for messages.
    std::string prefix;
};

/// Reads text or .npy. Throws Error with the line and the cause.
Table readTable(const std::string& path, const TableOptions& options = {});
/// The same, for the bytes of a file.
Table parseTable(std::string bytes, const TableOptions& options = {});

} // namespace rtloop
