// The lines of a text table, as comments and cells. Nothing is copied, so a table may be large.
#pragma once

#include <vector>

#include "TableCells.h"

namespace rtloop {

/// Line ends become LF, and typographic minus signs and spaces plain ones. A byte-order mark and DOS's end of file go.
void makePlain(std::string& text);

struct TableRow {
    std::string place() const { return "line " + std::to_string(line); }
    /// Empty past the end.
    Cell operator[](std::size_t column) const { return column < cells.size() ? cells[column] : Cell(); }
    /// Fills `cells`. A space stands for any run of spaces and tabs.
    void split(char separator);
    /// Whether each comma stands within what could be one number, such as 0,125 or 1.250,5.
    bool mayHaveDecimalCommas() const;

    std::size_t line = 0;
    /// Without the comment, and the name in "R = [1 2". Empty if no cell holds anything.
    std::string_view text;
    std::string_view comment;
    /// It had such a name.
    bool isAssigned = false;
    /// Up to the last that holds anything.
    std::vector<Cell> cells;
    /// With the empty cells at the end.
    std::size_t paddedWidth = 0;
};

/// A place in a text whose lines end with LF. A copy reads on by itself.
class TableRows {
public:
    explicit TableRows(std::string_view text) : rest_(text) {}

    /// The next line, whatever it holds, and not yet split. False at the end.
    bool nextLine(TableRow& row);
    /// The next line that is a row of a table of this width.
    bool next(TableRow& row, char separator, std::size_t width);

private:
    std::string_view rest_;
    std::size_t line_ = 0;
};

/// Where columns are chosen, a cell may be empty, so tabs are not taken to be lining the columns up.
char separatorOf(TableRow row, bool choosesColumns);

} // namespace rtloop
