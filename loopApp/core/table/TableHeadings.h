// What in a text table is not data. Each of these says so only of what cannot be data, whole or damaged: the rest goes
// to the reader of numbers, which reads it or refuses it.
#pragma once

#include "TableRows.h"

namespace rtloop {

/// Judges the lines above the numbers, in their order, by how they compare with a row.
class Headings {
public:
    Headings(const TableRow& model, char separator, bool choosesColumns);

    /// Whether it has a cell for each column.
    bool fits(const TableRow& line) const;
    /// Whether it has one for each but the rows' names, as R writes it.
    bool lacksCorner(const TableRow& line, TableRows below) const;
    /// Whether it is no data because the columns' names come next, though it might be by itself.
    bool isTitleAboveNames(const TableRow& line, TableRows below, bool followsNames) const;
    bool isHeading(const TableRow& line, bool followsNames) const;
    /// Whether such a heading is rather a label before the first numbers, as "taps: 0.1 0.4" is.
    bool endsInData(const TableRow& line, bool isAboveAVector, bool followsNames) const;

private:
    const TableRow& model_;
    const char separator_;
    const bool choosesColumns_;
    /// The first that holds anything.
    std::size_t corner_ = 0;
    bool hasRowNames_;
    /// Of the columns with numbers.
    std::size_t width_ = 0;
    bool hasDecimals_ = false;
};

/// Whether its cells are 0, 1, 2 and so on from this column, as pandas names columns that have no names.
bool countsFromZero(const TableRow& row, std::size_t first);

/// Whether a row's name may end with the row's first number, as in "taps = 3, 9, 14".
bool mayHoldANumber(const Cell& name);

} // namespace rtloop
