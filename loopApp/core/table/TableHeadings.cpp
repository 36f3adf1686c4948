#include "TableHeadings.h"

#include <algorithm>
#include <functional>

namespace rtloop {
namespace {

using CellKind = Cell::Kind;

bool isWord(const Cell& cell) {
    return cell.kind() == CellKind::Word;
}

bool hasDigits(const Cell& cell) {
    return std::any_of(cell.text.begin(), cell.text.end(), isAsciiDigit);
}

template <typename Test>
bool allCells(const TableRow& line, Test test) {
    return std::all_of(line.cells.begin(), line.cells.end(), test);
}

/// As H1 and H12 do.
bool differOnlyInTheirNumbers(const Cell& a, const Cell& b) {
    const auto stem = [](std::string text) {
        text.erase(std::remove_if(text.begin(), text.end(), isAsciiDigit), text.end());
        return text;
    };
    return hasDigits(a) && stem(a.name()) == stem(b.name());
}

/// As "CoefData =" and "about" do, and "gain =" does not.
bool announcesNumbers(std::string_view label) {
    label = stripped(label, " \t=:");
    const std::string word = lowerCase(label.substr(label.find_last_of(" \t_") + 1));
    return word == "taps" || word == "data" || word == "values" || startsWith(word, "coef") || word == "about" ||
           startsWith(word, "approx") || word == "ca.";
}

/// Each could name a column, but below the names it is a failed measurement.
bool isFailure(std::string_view text) {
    const std::string word = lowerCase(text);
    return word == "err" || word == "error" || word == "missing" || word == "invalid" || word == "overflow" ||
           word == "true" || word == "false";
}

} // namespace

Headings::Headings(const TableRow& model, char separator, bool choosesColumns)
    : model_(model), separator_(separator), choosesColumns_(choosesColumns) {
    while (corner_ + 1 < model.cells.size() && model[corner_].kind() == CellKind::Empty)
        ++corner_;
    hasRowNames_ = corner_ + 1 < model.cells.size() && model[corner_].kind() != CellKind::Number;
    for (const Cell& cell : model.cells) {
        width_ += cell.kind() == CellKind::Number ? 1 : 0;
        hasDecimals_ = hasDecimals_ || cell.isDecimal();
    }
}

bool Headings::fits(const TableRow& line) const {
    const std::size_t cells = line.cells.size();
    return cells == model_.cells.size() ||
           (choosesColumns_ && cells > model_.cells.size() && cells <= model_.paddedWidth);
}

bool Headings::lacksCorner(const TableRow& line, TableRows below) const {
    if (line.cells.size() + 1 != model_.cells.size() || corner_ != 0)
        return false;
    if (hasRowNames_ || (model_[0].isQuoted && !model_[1].isQuoted && isWhole(model_[0].text)))
        return line[0].isQuoted || separator_ == ' ' || (line.cells.size() > 1 && separator_ == '\t');
    // Above rows that are numbered without quotes, it must be more than a title with that many words.
    const auto isLabel = [&](const Cell& cell) { return cell.isQuoted || differOnlyInTheirNumbers(cell, line[0]); };
    const bool areLabels = allCells(line, isLabel);
    if (!allCells(line, isWord) || (line.cells.size() == 1 ? line[0].text != "V1" : !areLabels && separator_ != '\t'))
        return false;
    std::size_t count = 0, start = 0;
    for (TableRow row; below.next(row, separator_, model_.cells.size()); ++count) {
        start = count == 0 && row[0].text == "1" ? 1 : start;
        if (row[0].text != std::to_string(start + count))
            return false;
    }
    return count > (areLabels ? 0 : 1);
}

bool Headings::isTitleAboveNames(const TableRow& line, TableRows below, bool followsNames) const {
    // As -----, #STOP! and "" are
    const bool isAMark = line.cells.size() == 1 && has("#-=\"", line.text[0]) &&
                         (line[0].kind() == CellKind::Missing || line[0].kind() == CellKind::Empty);
    const bool beginsWithAWord =
        !followsNames && isWord(line[0]) && (!hasRowNames_ || line[1].kind() != CellKind::Number);
    TableRow next;
    return (isAMark || beginsWithAWord) && below.next(next, separator_, 0) && (isAMark || fits(next)) &&
           allCells(next, isWord) && isHeading(next, true);
}

bool Headings::isHeading(const TableRow& line, bool followsNames) const {
    if (line.isAssigned)
        return false;
    const bool isAllText = !model_[1].isQuoted && allCells(line, std::mem_fn(&Cell::isQuoted)) && fits(line);
    if (line[0].kind() == CellKind::Empty && corner_ == 0 && line.cells.size() > 1 &&
        (countsFromZero(line, 1) || (isAllText && !followsNames)))
        return true;
    // A setting
    if (separator_ == ' ' && isWord(line[0]) && line[1].text == "=" && line.cells.size() == 3 && model_[1].text != "=")
        return true;

    // Of the cells where a row would have a number
    std::size_t numbers = 0, ones = 0, damaged = 0, signs = 0;
    std::vector<std::string_view> words;
    CellKind first = CellKind::Empty;
    for (std::size_t column = 0; column < line.cells.size(); ++column) {
        const CellKind kind = line[column].kind();
        const std::string_view text = line[column].bare();
        const bool isSign = kind == CellKind::Missing && std::none_of(text.begin(), text.end(), isAsciiLetter) &&
                            (text[0] != '#' || stripped(text, "#").empty());
        if (first == CellKind::Empty && !isSign)
            first = kind;
        if (kind == CellKind::Empty || (column < model_.cells.size() && model_[column].kind() != CellKind::Number))
            continue;
        if (kind == CellKind::Word)
            words.push_back(text);
        else
            ++(isSign ? signs : kind == CellKind::Number || line[column].isDecimal() ? numbers : damaged);
        ones += text == "1" ? 1 : 0;
    }
    const std::size_t others = numbers + damaged;
    const bool isRowShaped = fits(line) || (choosesColumns_ && line.paddedWidth == model_.paddedWidth);
    // A rule across the page is no row. Fortran's *** for a number that does not fit may be one.
    if (first == CellKind::Empty)
        return !isRowShaped && line.paddedWidth == 1 && line.text.size() > 2;
    if (hasRowNames_ && line[corner_].kind() != CellKind::Empty) {
        const bool hasRoom = line.paddedWidth > corner_ + 1;
        // A name like the other rows', or one before what should be numbers
        if ((hasRoom && differOnlyInTheirNumbers(line[corner_], model_[corner_])) ||
            (words.empty() && (others + signs > 0 || (followsNames && hasRoom))))
            return false;
        if (separator_ == ' ' && !hasDigits(line[corner_]) && hasDigits(model_[corner_]))
            words.insert(words.begin(), line[corner_].text);
    }
    // An empty corner above the rows' names shows that 1H and 2H are names too.
    if (line[corner_].kind() == CellKind::Empty && fits(line) && !followsNames && numbers == 0)
        return first != CellKind::Missing;
    if (first != CellKind::Word || (line[0].text == "-" && others != 0) ||
        (followsNames && isRowShaped && !words.empty() && std::all_of(words.begin(), words.end(), isFailure)))
        return false;
    if (!isRowShaped || others == 0)
        return true;
    // "V,V,1" and "V,V,1/s" are units, and "Energy 3.0 GeV" is prose. "bad 3.0 bad" is a row.
    const bool mayBeProse = (!followsNames || separator_ == ' ') && !choosesColumns_ &&
                            std::adjacent_find(words.begin(), words.end()) == words.end();
    return words.size() > others && (numbers == (choosesColumns_ ? 0 : ones) || mayBeProse);
}

bool Headings::endsInData(const TableRow& line, bool isAboveAVector, bool followsNames) const {
    const std::string_view separators = separator_ == ';' || separator_ == '\t' ? " \t;|=\"[{(" : " \t;|=\"[{(,";
    std::size_t numbers = 0;
    // As opposed to a count
    bool isLikeTheRows = !hasDecimals_;
    std::string_view label = stripped(line.text, " \t,;\"]})"), gap;
    while (!label.empty()) {
        std::size_t start = label.find_last_of(separators) + 1;
        if (const std::size_t colon = label.find(':', start); colon != label.npos && isAsciiLetter(label[start]))
            start = colon + 1;
        const Cell last{label.substr(start)};
        if (last.kind() != CellKind::Number)
            break;
        ++numbers;
        isLikeTheRows = isLikeTheRows || last.isDecimal() || last.text == "0" || last.text[0] == '-';
        const std::size_t kept = label.substr(0, start).find_last_not_of(" \t,;|=:\"[{(") + 1;
        gap = label.substr(kept, start - kept);
        label = label.substr(0, kept);
    }
    const bool isSetApart = !stripped(gap, " ").empty();
    // Prose may end with a number. A label is short, or is set apart.
    const std::size_t spaces = std::count(label.begin(), label.end(), ' ');
    if (numbers == 0 || label.empty() || (!isSetApart && spaces >= numbers))
        return false;
    if (has(gap, '{') && !has(line.text, '}'))
        return true;
    if (numbers > 1)
        return (isAboveAVector || numbers == width_) && (isLikeTheRows || announcesNumbers(label));
    // One number is a setting, such as "gain = 0.5", unless a list goes on from it.
    const bool goesOn = has(",;", trimmed(line.text).back()) && separator_ == ' ' &&
                        (trimmed(line.text).back() == ',' || trimmed(model_.text).back() == ';');
    return isAboveAVector &&
           (goesOn || (isLikeTheRows && (announcesNumbers(label) || (followsNames && !isSetApart && width_ == 1))));
}

bool countsFromZero(const TableRow& row, std::size_t first) {
    for (std::size_t column = first; column < row.cells.size(); ++column)
        if (row.cells[column].text != std::to_string(column - first))
            return false;
    return row.cells.size() > first;
}

bool mayHoldANumber(const Cell& name) {
    const std::size_t start = name.text.find_last_of(" \t=:[{(") + 1;
    const Cell end{name.text.substr(start)};
    // SR:BPM:1, "BPM 1" and x[1] are names.
    const std::string_view label = name.text.substr(0, start);
    return start != 0 && end.kind() == CellKind::Number && !has(end.text, ']') &&
           (has(label, '=') || has("[{(", name.text[start - 1]) || label.find(": ") != label.npos || end.isDecimal() ||
            announcesNumbers(label));
}

} // namespace rtloop
