#include "NameTable.h"

#include <algorithm>

#include "TableFormats.h"
#include "TableRows.h"

namespace rtloop {
namespace {

/// Where the first row has such a cell, it is the heading, and that column has the names.
bool headsNames(const Cell& cell) {
    const std::string word = lowerCase(cell.text);
    return word == "name" || word == "names" || word == "pv" || word == "pvs";
}

std::vector<TableRow> rowsOfNames(std::string_view text) {
    constexpr std::size_t most = 1 << 19;
    std::vector<TableRow> rows;
    TableRows lines(text);
    for (TableRow line; lines.nextLine(line);) {
        withContext(line.place(), [&] { requireKnownVersion(declarationIn(line.comment)); });
        if (rows.size() == most)
            throw Error("it has more than " + std::to_string(most) + " rows");
        if (!line.text.empty())
            rows.push_back(line);
    }
    if (rows.empty())
        throw Error("it holds no names");
    const char separator = separatorOf(rows.front(), true);
    for (TableRow& row : rows)
        row.split(separator);
    return rows;
}

} // namespace

std::vector<std::string> readNames(const std::string& path, const TableOptions& options) {
    constexpr std::size_t mostMegabytes = 32;
    std::string text = textIn(readTableFile(path, mostMegabytes));
    makePlain(text);
    const std::vector<TableRow> rows = rowsOfNames(text);
    const std::vector<Cell>& top = rows.front().cells;
    const auto heading = std::find_if(top.begin(), top.end(), headsNames);
    const bool choosesByName = options.columns.find_first_not_of("#0123456789") != std::string::npos;
    const bool hasHeading = options.firstRow == TableOptions::FirstRow::Names || choosesByName || heading != top.end();

    std::vector<std::string> names;
    if (rows.size() == 1 && !hasHeading && options.columns.empty()) {
        std::transform(top.begin(), top.end(), std::back_inserter(names), std::mem_fn(&Cell::name));
        return names;
    }
    std::vector<ColumnName> known;
    for (std::size_t column = 0; hasHeading && column < top.size(); ++column)
        known.push_back({top[column].name(), column});
    const std::vector<std::size_t> columns = options.columns.empty() && heading != top.end()
                                                 ? std::vector{static_cast<std::size_t>(heading - top.begin())}
                                                 : chooseColumns(options, known, 0, top.size());
    if (columns.size() != 1)
        throw Error("it has " + std::to_string(columns.size()) + " columns. Head that of the names with \"name\", " +
                    "or choose one with " + options.prefix + "columns=");
    for (auto row = rows.begin() + (hasHeading ? 1 : 0); row != rows.end(); ++row) {
        if (row->cells.size() > std::max(top.size(), rows.front().paddedWidth))
            throw Error(row->place() + " has more cells than " + rows.front().place());
        if (names.emplace_back((*row)[columns.front()].name()).empty())
            throw Error(row->place() + " has no name");
    }
    return names;
}

} // namespace rtloop
