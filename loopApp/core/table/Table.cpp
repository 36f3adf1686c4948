#include <rtloop/table/Table.h>

#include <algorithm>
#include <cstdint>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

#include "TextFile.h"

namespace rtloop {
namespace {

constexpr const char* digits = "0123456789";
constexpr std::size_t mostNumbers = std::size_t{1} << 20;
// With room for headings, and a name for each row. A line or a cell takes far more memory than its text.
constexpr std::size_t mostRows = mostNumbers + 1000;
constexpr std::size_t mostCells = 2 * mostRows;

struct Row {
    std::size_t line;
    std::string text;
    std::vector<std::string> cells;

    std::string place() const { return "line " + std::to_string(line); }
};
using Rows = std::vector<Row>;

[[noreturn]] void refuseSize() {
    throw Error("it is too large. Accepted: up to " + std::to_string(mostNumbers) + " numbers.");
}

bool has(std::string_view text, char wanted) {
    return text.find(wanted) != text.npos;
}

/// A name, as opposed to a number, a damaged number, or what programs write for a missing one.
bool isWord(const std::string& cell) {
    const std::size_t start = cell.find_first_not_of("('$~<>=");
    if (start == cell.npos || has("0123456789+-.,", cell[start]))
        return false;
    for (const char* missing : {"nan", "inf", "infinity", "na", "n/a", "null", "none"})
        if (sameName(cell, missing))
            return false;
    return cell.front() != '#' || cell.size() == 1;
}

void checkVersion(const Row& row, std::string_view comment) {
    constexpr std::string_view mark = "rtloop-table";
    comment = trimmed(comment.substr(std::min(comment.find_first_not_of("#%/"), comment.size())));
    if (comment.substr(0, mark.size()) != mark)
        return;
    // A spreadsheet pads the line with separators.
    const std::string_view version = trimmed(comment.substr(0, comment.find_first_of(",;")).substr(mark.size()));
    if (version != "1")
        throw Error(row.place() + ": the format's version is \"" + std::string(version) + "\". Accepted: 1.");
}

/// Follows a line's quotes from its start. One within a cell, as in 2" pipe, opens nothing.
struct Quotes {
    bool areOpenAfter(std::string_view line, std::size_t at) {
        if (line[at] == '"' && (open || at == 0 || has(" \t,;|\"", line[at - 1])))
            open = !open;
        return open;
    }

    bool open = false;
};

std::size_t commentStart(const std::string& text) {
    Quotes quotes;
    for (std::size_t at = 0; at < text.size(); ++at) {
        // A spreadsheet quotes a comment that holds a comma. Elsewhere in quotes, as in "BPM #1", none starts.
        if (quotes.areOpenAfter(text, at) && !(at == 1 && text[0] == '"'))
            continue;
        // Neither a spreadsheet's #DIV/0! nor 5% may pass for a comment: the row would silently be lost or cut.
        const std::string_view rest = std::string_view(text).substr(at);
        if (rest.front() == '#') {
            constexpr std::string_view errors[] = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
            if (std::none_of(std::begin(errors), std::end(errors),
                             [&](std::string_view error) { return rest.substr(0, error.size()) == error; }))
                return at;
        } else if ((rest.front() == '%' && (at == 0 || !has(digits, text[at - 1]))) || rest.substr(0, 2) == "//") {
            return at;
        }
    }
    return text.size();
}

bool endsWithinQuotes(std::string_view line) {
    Quotes quotes;
    for (std::size_t at = 0; at < line.size(); ++at)
        quotes.areOpenAfter(line, at);
    return quotes.open;
}

/// The lines that hold anything, without their comments and brackets.
Rows rowsOf(std::string_view text) {
    Rows rows;
    for (std::size_t line = 1, start = 0, end = 0; end != text.npos; ++line, start = end + 1) {
        end = text.find('\n', start);
        Row row{line, std::string(text.substr(start, end - start)), {}};
        if (rows.size() > mostRows)
            refuseSize();
        const std::size_t comment = commentStart(row.text);
        checkVersion(row, std::string_view(row.text).substr(comment));
        const bool isQuotedComment = comment == 1 && row.text.size() > 1;
        row.text.resize(comment);
        // A spreadsheet's cell can hold a line break. Each half of its row would pass for a heading.
        if (!isQuotedComment && endsWithinQuotes(row.text))
            throw Error(row.place() + ": a quote is not closed. A cell cannot hold a line break");
        if (const std::size_t assignment = row.text.find("= ["); assignment != row.text.npos)
            row.text.erase(0, assignment + 1);
        std::replace_if(row.text.begin(), row.text.end(), [](char c) { return c == '[' || c == ']'; }, ' ');
        if (const std::size_t last = row.text.find_last_not_of(" \t,;"); last != row.text.npos) {
            row.text.resize(last + 1);
            if (row.text.find_first_not_of(" \t,;\"") != row.text.npos)
                rows.push_back(std::move(row));
        }
    }
    if (rows.empty())
        throw Error("it holds no numbers");
    return rows;
}

/// A space stands for any run of spaces and tabs.
std::vector<std::string> cellsOf(const std::string& text, char separator) {
    std::vector<std::string> cells(1);
    Quotes quotes;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        const bool wasQuoted = quotes.open;
        if (quotes.areOpenAfter(text, at) != wasQuoted)
            continue;
        if (quotes.open || (c != separator && !(separator == ' ' && c == '\t')))
            cells.back() += c;
        else if (separator != ' ' || !cells.back().empty())
            cells.emplace_back();
        if (cells.size() > mostCells)
            refuseSize();
    }
    for (std::string& cell : cells)
        cell = std::string(trimmed(cell));
    while (cells.size() > 1 && cells.back().empty())
        cells.pop_back();
    cells.shrink_to_fit();
    return cells;
}

/// Judged by the last row of numbers, since the first may be a heading.
char separatorOf(const std::string& text) {
    const auto splits = [&](char separator) { return cellsOf(std::string(trimmed(text)), separator).size() > 1; };
    if (has(text, ';'))
        return ';';
    if (splits('\t') && text.find(",\t") == text.npos) {
        // Tabs that only line the columns up count as spaces.
        const std::vector<std::string> cells = cellsOf(std::string(trimmed(text)), '\t');
        const auto isLoose = [](const std::string& cell) { return cell.empty() || (!isWord(cell) && has(cell, ' ')); };
        return std::any_of(cells.begin(), cells.end(), isLoose) ? ' ' : '\t';
    }
    return splits(',') ? ',' : splits('|') ? '|' : ' ';
}

/// What pandas writes above a matrix whose columns have no names.
bool isIndexHeading(const Row& row) {
    for (std::size_t column = 1; column < row.cells.size(); ++column)
        if (row.cells[column] != std::to_string(column - 1))
            return false;
    return row.cells.size() > 1 && row.cells.front().empty();
}

/// A row of numbers with a slip in it must not pass for a heading.
bool isHeading(const Row& row, const Row& last) {
    const auto filled = [](const std::string& cell) { return !cell.empty() && cell != "-"; }; // "no unit"
    const auto first = std::find_if(row.cells.begin(), row.cells.end(), filled);
    const auto words = std::count_if(row.cells.begin(), row.cells.end(), isWord);
    const auto numbers = std::count_if(row.cells.begin(), row.cells.end(), filled) - words;
    if (first == row.cells.end() || !isWord(*first))
        return isIndexHeading(row) && !last.cells.front().empty();
    if (row.cells.front() == "-")
        return numbers == 0;
    const bool couldBeNamedRow = isWord(last.cells.front()) && words == 1;
    return words > numbers || (!couldBeNamedRow && row.cells.size() != last.cells.size());
}

/// Removes the headings, and returns how many columns on the left hold no data.
std::size_t dropHeadings(Rows& rows) {
    const Row last = rows.back();
    const auto data = std::find_if_not(rows.begin(), rows.end(), [&](const Row& row) { return isHeading(row, last); });
    if (data == rows.end())
        throw Error(last.place() + ": \"" + last.text.substr(0, 40) +
                    "\" is not a row of numbers, and none is above it");
    const auto all = [&](std::size_t column, auto test) {
        return std::all_of(data, rows.end(),
                           [&](const Row& row) { return column + 1 < row.cells.size() && test(row.cells[column]); });
    };
    std::size_t margin = 0;
    while (all(margin, [](const std::string& cell) { return cell.empty(); }))
        ++margin;
    // Row names, or row numbers under a heading whose corner is empty.
    const Row* const heading = data == rows.begin() ? nullptr : &*(data - 1);
    const bool hasCorner = heading && heading->cells.size() == data->cells.size() && heading->cells[margin].empty();
    const auto isWhole = [](const std::string& cell) { return cell.find_first_not_of(digits) == cell.npos; };
    if (all(margin, isWord) || (hasCorner && all(margin, isWhole)))
        ++margin;
    rows.erase(rows.begin(), data);
    return margin;
}

/// True only where no comma could be separating thousands.
bool usesDecimalCommas(const Rows& rows, std::size_t margin) {
    bool proven = false;
    for (const Row& row : rows) {
        for (std::size_t column = margin; column < row.cells.size(); ++column) {
            const std::string& cell = row.cells[column];
            if (has(cell, '.'))
                return false;
            if (const std::size_t comma = cell.find(','); comma != cell.npos) {
                const std::size_t first = cell.find_first_not_of("+-");
                proven = proven || cell.size() - comma != 4 || cell[first] == '0' || comma - first > 3;
            }
        }
    }
    return proven;
}

double numberIn(std::string cell, bool decimalCommas) {
    if (cell.empty())
        throw Error("the cell is empty");
    const std::string shown = "\"" + cell.substr(0, 40) + "\"";
    if (decimalCommas)
        std::replace(cell.begin(), cell.end(), ',', '.');
    // Fortran's exponent
    if (const std::size_t d = cell.find_first_of("dD"); d != cell.npos && !isWord(cell) && !has(lowerCase(cell), 'x'))
        cell[d] = 'e';
    if (has(cell, ' ') && !isWord(cell))
        throw Error(shown + " is not one number: use one kind of separator, decimal points, and no units");
    return withContext(shown, [&] { return parseNumber(cell); });
}

} // namespace

Table readTable(const std::string& path) {
    return parseTable(readBytes(path));
}

Table parseTable(std::string bytes) {
    Rows rows = rowsOf(plainText(std::move(bytes)));
    const auto hasDigit = [](const Row& row) { return row.text.find_first_of(digits) != row.text.npos; };
    const auto sample = std::find_if(rows.rbegin(), rows.rend() - 1, hasDigit);
    const char separator = separatorOf(sample->text);
    std::size_t cells = 0;
    for (Row& row : rows) {
        row.cells = cellsOf(row.text, separator);
        cells += row.cells.size();
        if (cells > mostCells)
            refuseSize();
    }
    const std::size_t margin = dropHeadings(rows);
    const bool decimalCommas = usesDecimalCommas(rows, margin);

    Table table{rows.size(), rows.front().cells.size() - margin, {}};
    if (std::uint64_t{table.rows} * table.columns > mostNumbers)
        refuseSize();
    for (const Row& row : rows) {
        for (std::size_t column = margin; column < row.cells.size(); ++column) {
            try {
                table.values.push_back(numberIn(row.cells[column], decimalCommas));
            } catch (const Error& error) {
                throw Error(row.place() + ", column " + std::to_string(column + 1) + ": " + error.what());
            }
        }
        if (row.cells.size() - margin != table.columns)
            throw Error(row.place() + " has " + std::to_string(row.cells.size() - margin) + " numbers, and " +
                        rows.front().place() + " has " + std::to_string(table.columns));
    }
    return table;
}

} // namespace rtloop
