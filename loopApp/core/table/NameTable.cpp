#include "NameTable.h"

#include <algorithm>
#include <functional>

#include "TableFormats.h"
#include "TableRows.h"

namespace rtloop {
namespace {

bool headsNames(const Cell& cell, const std::string& chosen) {
    if (chosen.find_first_not_of("#0123456789") != chosen.npos)
        return sameName(cell.name(), chosen);
    const std::string word = lowerCase(cell.text);
    return word == "name" || word == "names" || word == "pv" || word == "pvs";
}

/// Takes away any titles above the row that heads the names, and returns whether there is one.
bool startAtHeading(std::vector<TableRow>& rows, const std::string& chosen) {
    const auto isHeading = [&](TableRow row) {
        row.split(separatorOf(row, true));
        return std::any_of(row.cells.begin(), row.cells.end(),
                           [&](const Cell& cell) { return headsNames(cell, chosen); });
    };
    // The last, since a title may have the word too.
    const auto heading = std::find_if(rows.rbegin(), rows.rend(), isHeading);
    if (heading == rows.rend())
        return false;
    rows.erase(rows.begin(), heading.base() - 1);
    return true;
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
    return rows;
}

} // namespace

std::vector<std::string> readNames(const std::string& path, const TableOptions& options) {
    constexpr std::size_t mostMegabytes = 32;
    std::string text = textIn(readTableFile(path, mostMegabytes));
    makePlain(text);
    std::vector<TableRow> rows = rowsOfNames(text);
    const bool hasHeading = startAtHeading(rows, options.columns) || options.firstRow == TableOptions::FirstRow::Names;
    const char separator = separatorOf(rows.front(), true);
    for (TableRow& row : rows)
        row.split(separator);
    const std::vector<Cell>& top = rows.front().cells;
    const auto heading = std::find_if(top.begin(), top.end(), [](const Cell& cell) { return headsNames(cell, ""); });

    std::vector<std::string> names;
    if (rows.size() == 1 && !hasHeading && options.columns.empty()) {
        std::transform(top.begin(), top.end(), std::back_inserter(names), std::mem_fn(&Cell::name));
        return names;
    }
    std::vector<ColumnName> known;
    known.reserve(top.size());
    for (std::size_t column = 0; column < top.size(); ++column)
        known.push_back({top[column].name(), column});
    const std::vector<std::size_t> columns = options.columns.empty() && heading != top.end()
                                                 ? std::vector{static_cast<std::size_t>(heading - top.begin())}
                                                 : chooseColumns(options, known, 0, top.size());
    if (columns.size() != 1)
        throw Error("it has " + std::to_string(columns.size()) +
                    " columns. Give the names' column the heading \"name\", " + "or choose one with " + options.prefix +
                    "columns=");
    for (auto row = rows.begin() + (hasHeading ? 1 : 0); row != rows.end(); ++row) {
        if (row->cells.size() > std::max(top.size(), rows.front().paddedWidth))
            throw Error(row->place() + " has more cells than " + rows.front().place());
        if (names.emplace_back((*row)[columns.front()].name()).empty())
            throw Error(row->place() + " has no name");
    }
    return names;
}

} // namespace rtloop
