// Every line is a comment, a heading or a row. One that may be a row is read as one, or is refused.
#include <algorithm>
#include <functional>
#include <set>

#include "TableFormats.h"
#include "TableHeadings.h"

namespace rtloop {
namespace {

using FirstRow = TableOptions::FirstRow;

constexpr std::size_t mostHeadings = 1000;

class TextTable {
public:
    TextTable(std::string_view text, const TableOptions& options)
        : options_(options), choosesColumns_(!options.columns.empty()), firstRow_(options.firstRow), data_(text),
          titles_(text) {}

    Table read() {
        survey();
        const Headings headings(model_, separator_, choosesColumns_);
        passHeadings(headings);
        const std::size_t first = firstColumnOfNumbers();
        doubt_ = doubtAboutCommas();
        Table table;
        try {
            table = convert(first);
        } catch (const Error& error) {
            const std::string cause = error.what();
            throw Error(cause + (doubt_.empty() ? "" : cause.back() == '.' ? " " : ". ") + doubt_);
        }
        table.doubt = doubt_;
        if (!choosesColumns_ && first > 0 && !first_[first - 1].text.empty())
            table.leftOut =
                "Column " + std::to_string(first) + " was taken for the rows' names" +
                (isWhole(first_[first - 1].text) ? ": " + options_.prefix + "columns=" + std::to_string(first) + "-" +
                                                       std::to_string(first_.cells.size()) + " reads it too."
                                                 : ".");
        TableRow title;
        while (titles_.next(title, separator_, model_.cells.size()) && title.line < first_.line)
            if (headings.endsInData(title, table.rows == 1 || table.columns == 1, hasNames_))
                throw Error(title.place() + ": " + quoted(title.text) + " may end with data. Take away what stands " +
                            "before its numbers, or start the line with #");
        if (firstRow_ == FirstRow::Auto && !hasNames_ && table.rows > 1)
            refuseDoubtfulFirstRow(first);
        return table;
    }

private:
    /// Stops at the first row that fails the test.
    template <typename Test>
    bool allRows(Test test) const {
        TableRows rows = data_;
        for (TableRow row; rows.next(row, separator_, model_.cells.size());)
            if (!test(row))
                return false;
        return true;
    }

    /// Reads what the comments declare, and finds the last row of numbers, by which the other lines are judged.
    void survey() {
        ForeignText foreign;
        TableRows lines = data_;
        bool hasDigits = false;
        for (TableRow line; lines.nextLine(line);) {
            if (!line.comment.empty() || has(line.text, '='))
                withContext(line.place(), [&] {
                    foreign.see(line.text, line.comment);
                    readDeclaration(line.comment);
                });
            if (line.text.empty())
                continue;
            refuseIfTooLarge(std::max(++rows_, mostHeadings) - mostHeadings);
            const bool isNumeric = line.text[0] != '#' && std::any_of(line.text.begin(), line.text.end(), isAsciiDigit);
            if (isNumeric || !hasDigits)
                model_ = line;
            hasDigits |= isNumeric;
        }
        if (rows_ == 0)
            throw Error("it holds no numbers");
        separator_ = separatorOf(model_, choosesColumns_);
        model_.split(separator_);
    }

    void readDeclaration(std::string_view comment) {
        comment = declarationIn(comment);
        requireKnownVersion(comment);
        if (!sameName(comment.substr(0, 9), "firstRow="))
            return;
        if (!sameName(comment.substr(9), "names") && !sameName(comment.substr(9), "numbers"))
            throw Error(quoted(comment) + ": not a choice. Accepted: names, numbers.");
        if (options_.firstRow == FirstRow::Auto)
            firstRow_ = sameName(comment.substr(9), "names") ? FirstRow::Names : FirstRow::Numbers;
    }

    void passHeadings(const Headings& headings) {
        const TableRows top = data_;
        std::size_t count = 0;
        for (TableRows rows = data_; rows.next(first_, separator_, model_.cells.size()); data_ = rows, ++count) {
            const bool lacksCorner = headings.lacksCorner(first_, rows);
            const bool fits = headings.fits(first_) || lacksCorner;
            const bool isQuoted = std::all_of(first_.cells.begin(), first_.cells.end(), std::mem_fn(&Cell::isQuoted));
            const bool isTitle = headings.isTitleAboveNames(first_, rows, hasNames_);
            const bool isHeading = count < mostHeadings && (isTitle || headings.isHeading(first_, hasNames_) ||
                                                            (lacksCorner && isQuoted && !hasNames_));
            const bool awaitsNames = firstRow_ == FirstRow::Names && !hasNames_;
            // With numpy's heading in a comment, the first row is data whatever the option says.
            const bool isNamed = !isHeading && !hasNames_ && !first_[0].isQuoted && takeNamesFromComment(top, headings);
            if (!isHeading && (!awaitsNames || isNamed)) {
                if (awaitsNames)
                    throw Error(first_.place() + " may be data, since the comment above it names the columns: take " +
                                "away firstRow=names, or that comment");
                rows_ -= count;
                return;
            }
            if (!isHeading && !fits)
                throw Error("with firstRow=names, " + first_.place() + " has " + std::to_string(first_.cells.size()) +
                            " names for " + std::to_string(model_.cells.size()) + " columns. Start a title with #");
            // A title can fit too, so the line that is nearest to the numbers decides.
            heading_ = first_;
            lacksCorner_ = lacksCorner || (lacksCorner_ && !fits);
            if (!fits || (first_.cells.size() == 1 && model_.cells.size() > 1 && !first_[0].isQuoted))
                continue;
            const auto isNumber = [](const Cell& cell) { return cell.kind() == Cell::Kind::Number && !cell.isQuoted; };
            if (!awaitsNames && first_[0].kind() == Cell::Kind::Word &&
                std::any_of(first_.cells.begin(), first_.cells.end(), isNumber))
                continue;
            takeNames(first_, lacksCorner ? 1 : 0);
            hasNames_ = true;
            if (awaitsNames || !headings.endsInData(first_, true, false))
                titles_ = rows;
        }
        throw Error(model_.place() + ": " + quoted(model_.text) + " is not a row of numbers, and none is above it");
    }

    void takeNames(const TableRow& heading, std::size_t shift) {
        for (std::size_t column = 0; choosesColumns_ && column < heading.cells.size(); ++column)
            if (!heading[column].text.empty())
                names_.push_back({heading[column].name(), column + shift});
    }

    /// numpy.savetxt writes its heading as the last comment.
    bool takeNamesFromComment(TableRows lines, const Headings& headings) {
        TableRow last;
        for (TableRow line; lines.nextLine(line) && line.line < first_.line;)
            if (line.text.empty() && !line.comment.empty())
                last.text = line.comment.substr(std::min(line.comment.find_first_not_of("#%/ "), line.comment.size()));
        last.split(separator_ == ' ' && has(last.text, ',') ? ',' : separator_);
        if (last.text.empty() || has(last.text, '=') || !headings.fits(last) || !headings.isHeading(last, false))
            return false;
        takeNames(last, 0);
        return hasNamesInComment_ = true;
    }

    /// After an empty margin, and the rows' names.
    std::size_t firstColumnOfNumbers() const {
        std::size_t column = first_.cells.size() - 1;
        allRows([&](const TableRow& row) {
            std::size_t empty = 0;
            while (empty < column && empty + 1 < row.cells.size() && row[empty].bare().empty())
                ++empty;
            return (column = empty) != 0;
        });
        const auto all = [&](auto test) {
            return allRows([&](const TableRow& row) { return column + 1 < row.cells.size() && test(row); });
        };
        const bool hasCorner = heading_.cells.size() >= first_.cells.size() &&
                               heading_.cells.size() <= first_.paddedWidth && heading_[column].text.empty();
        const bool isSetAside = hasCorner || lacksCorner_;
        const bool hasWords = !all([&](const TableRow& row) { return row[column].kind() != Cell::Kind::Word; });
        const auto isName = [&](const TableRow& row) {
            const Cell name = row[column];
            if (name.kind() == Cell::Kind::Word)
                return hasNames_ || choosesColumns_ || !mayHoldANumber(name);
            return name.kind() == Cell::Kind::NumberLike && (isSetAside || (hasNames_ && hasWords)) &&
                   (hasCorner || !name.isDecimal()) && !isHexadecimal(name);
        };
        const auto isRowNumber = [&](const TableRow& row) { return isWhole(row[column].text); };
        return all(isName) || (isSetAside && all(isRowNumber)) ? column + 1 : column;
    }

    static bool isHexadecimal(const Cell& cell) { return sameName(stripped(cell.bare(), "+-").substr(0, 2), "0x"); }

    /// A spreadsheet writes a single column with decimal commas just as it does two of whole numbers.
    std::string doubtAboutCommas() const {
        // "Current, A" may be one name.
        const bool isSettled =
            hasNamesInComment_ || (hasNames_ && heading_.text.find(", ") != heading_.text.rfind(','));
        if (separator_ != ',' || isSettled || !allRows(std::mem_fn(&TableRow::mayHaveDecimalCommas)))
            return "";
        return "The file probably has decimal commas, as in " + quoted(trimmed(model_.text)) +
               ": use decimal points. " +
               "If the commas separate numbers, put a space after them, or a heading such as x,y above.";
    }

    /// True only where no comma could be separating thousands.
    bool hasDecimalCommas(const std::vector<std::size_t>& columns) const {
        bool isProven = false;
        const bool hasNoPoint = allRows([&](const TableRow& row) {
            return std::none_of(columns.begin(), columns.end(), [&](std::size_t column) {
                const std::string_view cell = stripped(row[column].bare(), "+-");
                // A remark says nothing of the numbers.
                if (cell.find_first_of(".,") == cell.npos || row[column].kind() != Cell::Kind::Number)
                    return false;
                if (const std::size_t comma = cell.find(','); comma != cell.npos)
                    isProven = isProven || cell.size() - comma != 4 || cell[0] == '0' || comma > 3;
                return has(cell, '.');
            });
        });
        // "75,10" is two numbers under "x,y", or above a last row that has lost its second.
        const bool mayBeCut =
            separator_ == ' ' && model_.cells.size() == 1 &&
            (trimmed(model_.text).back() == ',' ||
             (has(heading_.text, ',') && heading_.text.find_first_of(" \"") == std::string_view::npos));
        return hasNoPoint && isProven && !mayBeCut;
    }

    void requireWidth(const TableRow& row, std::size_t first) const {
        if (row.cells.size() == first_.cells.size() || (choosesColumns_ && row.paddedWidth == first_.paddedWidth))
            return;
        const bool hasRemark = row.paddedWidth == first_.paddedWidth && row.cells.size() > first_.cells.size() &&
                               row.cells.back().kind() != Cell::Kind::Number;
        throw Error(row.place() + " has " + std::to_string(row.cells.size() - first) +
                    (hasRemark ? " cells, and " : " numbers, and ") + first_.place() + " has " +
                    std::to_string(first_.cells.size() - first) + (hasRemark ? offerOfColumns() : ""));
    }

    Table convert(std::size_t first) {
        std::size_t width = first_.cells.size();
        if (choosesColumns_) {
            requireWidth(model_, first);
            width = std::max({width, model_.cells.size(), first_.paddedWidth});
        }
        const std::vector<std::size_t> columns = chooseColumns(options_, names_, first, width);
        if (choosesColumns_ && !doubt_.empty() && std::set(columns.begin(), columns.end()).size() < first_.cells.size())
            throw Error(options_.prefix + "columns=" + options_.columns + " could take a part of each number");
        refuseIfTooLarge(std::uint64_t{rows_} * columns.size());
        const bool decimalCommas = hasDecimalCommas(columns);
        Table table{0, columns.size(), {}};
        table.values.reserve(rows_ * columns.size());
        allRows([&](const TableRow& row) {
            if (choosesColumns_)
                requireWidth(row, first);
            for (const std::size_t column : columns) {
                try {
                    if (choosesColumns_ || column < row.cells.size())
                        table.values.push_back(row[column].number(decimalCommas));
                } catch (const Error& error) {
                    throw Error(row.place() + ", column " + std::to_string(column + 1) + ": " + error.what() +
                                adviceOn(row, column));
                }
            }
            requireWidth(row, first);
            followBrackets(row);
            ++table.rows;
            return true;
        });
        return table;
    }

    std::string offerOfColumns() const {
        return doubt_.empty() ? ". To leave a column out, give " + options_.prefix + "columns=" : "";
    }

    std::string adviceOn(const TableRow& row, std::size_t column) const {
        const Cell::Kind kind = row[column].kind();
        if (row.line != first_.line || kind == Cell::Kind::Number || kind == Cell::Kind::Missing)
            return "";
        if (kind != Cell::Kind::Empty && column < model_.paddedWidth && model_[column].kind() != Cell::Kind::Number)
            return offerOfColumns();
        return hasNames_ ? ""
                         : ". If the line is no data, start it with #, or give " + options_.prefix + "firstRow=names";
    }

    /// Two matrices must not be read as one, nor one as a single row. Each row may have a name of its own.
    void followBrackets(const TableRow& row) {
        const bool isFirst = row.line == first_.line;
        areAllAssigned_ = areAllAssigned_ && row.isAssigned;
        if (!isFirst && !areAllAssigned_ && (row.isAssigned || (first_.isAssigned && depth_ == 0)))
            throw Error(row.place() + " starts another matrix than " + first_.place() + ". A file holds one");
        if (!has(row.text, '[') && !has(row.text, ']'))
            return;
        std::size_t groups = 0;
        for (const Cell& cell : row.cells)
            groups += startsWith(cell.text, "[") && cell.kind() == Cell::Kind::Number ? 1 : 0;
        if (groups > 1 && groups < row.cells.size() && has(row.text.substr(0, row.text.rfind('[')), ']'))
            throw Error(row.place() + " holds several rows in brackets: give each a line");
        depth_ += std::count(row.text.begin(), row.text.end(), '[') - std::count(row.text.begin(), row.text.end(), ']');
    }

    void refuseDoubtfulFirstRow(std::size_t first) const {
        const auto allBelow = [&](auto test) {
            return allRows([&](const TableRow& row) {
                return row.line == first_.line || std::all_of(row.cells.begin() + first, row.cells.end(), test);
            });
        };
        const auto isDecimal = [](const Cell& cell) { return cell.isDecimal(); };
        // pandas gives every float its point, which tells most taps that start with 0 from its single column.
        const bool isPandas =
            countsFromZero(first_, first) && (first_.cells.size() == first + 1 ? first_.line == 1 && allBelow(isDecimal)
                                                                               : !allBelow(std::not_fn(isDecimal)));
        // A decimal comma needs its quotes.
        const auto isText = [](const Cell& cell) { return cell.isQuoted && !has(cell.text, ','); };
        if (isPandas || (std::all_of(first_.cells.begin() + first, first_.cells.end(), isText) &&
                         allBelow([](const Cell& cell) { return !cell.isQuoted; })))
            throw Error(first_.place() + ": " + quoted(trimmed(first_.text)) + " may be data, or the columns' names, " +
                        "as pandas writes them. Give " + options_.prefix + "firstRow=numbers to read the line, or " +
                        options_.prefix + "firstRow=names to leave it out");
    }

    const TableOptions& options_;
    const bool choosesColumns_;
    FirstRow firstRow_;
    /// At the first row, once the headings have been passed.
    TableRows data_;
    /// After the last line of names.
    TableRows titles_;
    /// No fewer than there are.
    std::size_t rows_ = 0;
    char separator_ = ' ';
    TableRow model_, heading_, first_;
    std::vector<ColumnName> names_;
    std::string doubt_;
    bool hasNames_ = false;
    bool hasNamesInComment_ = false;
    bool lacksCorner_ = false;
    bool areAllAssigned_ = true;
    std::ptrdiff_t depth_ = 0;
};

} // namespace

std::string_view declarationIn(std::string_view comment) {
    comment = stripped(comment, "\"#%/ \t");
    // A spreadsheet pads the line with separators.
    return stripped(comment.substr(0, comment.find_first_of(",;")), "\" \t");
}

void requireKnownVersion(std::string_view declaration) {
    if (constexpr std::string_view mark = "rtloop-table"; startsWith(declaration, mark))
        if (const std::string_view version = trimmed(declaration.substr(mark.size())); version != "1")
            throw Error("the format's version is " + quoted(version) + ". Accepted: 1.");
}

Table parseText(std::string text, const TableOptions& options) {
    makePlain(text);
    return TextTable(text, options).read();
}

} // namespace rtloop
