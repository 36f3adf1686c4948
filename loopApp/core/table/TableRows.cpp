#include "TableRows.h"

#include <algorithm>

namespace rtloop {
namespace {

constexpr std::size_t mostCellsInARow = std::size_t{1} << 21;
constexpr std::string_view anySeparator = " \t,;|";

/// Follows a line's quotes from its start. One within a cell, as in 2" pipe, opens nothing.
struct Quotes {
    bool areOpenAfter(std::string_view line, std::size_t at) {
        if (line[at] == '"' && (open || at == 0 || has(" \t,;|\"", line[at - 1])))
            open = !open;
        return open;
    }

    bool open = false;
};

/// The first cell, by any separator.
std::string_view firstToken(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t,;|\""), text.size()));
    return text.substr(0, text.find_first_of(" \t,;|\""));
}

std::string_view lastToken(std::string_view text) {
    text = stripped(text, anySeparator);
    return text.substr(text.find_last_of(anySeparator) + 1);
}

bool startsWithANumber(std::string_view text) {
    return Cell{firstToken(text)}.kind() == Cell::Kind::Number;
}

/// Excel's #N/A in its languages, and the English errors.
bool isKnownError(std::string_view token) {
    for (const char* error : {"#N/A", "#NV", "#N/V", "#N/B", "#N/D", "#I/T", "#Н/Д", "#Δ/Υ", "#YOK", "#HIÁNYZIK",
                              "#NENÍ_K_DISPOZICI", "#GETTING_DATA", "#DIV/0", "#VALUE!", "#REF!", "#NUM!", "#NAME?"})
        if (stripped(token, "!") == stripped(error, "!") && token.size() >= std::string_view(error).size())
            return true;
    return false;
}

/// These have the shape of an error in some language, and are none.
bool isRemark(std::string_view token) {
    const std::string word = lowerCase(stripped(token, "#!?"));
    for (const char* remark :
         {"note", "nb", "todo", "fixme", "warning", "caution", "attention", "important", "achtung"})
        if (word == remark)
            return true;
    return false;
}

/// A spreadsheet's #WERT! or ####, which must not pass for a comment: its row would be lost, or cut.
bool isErrorCell(std::string_view before, std::string_view rest) {
    const std::string_view token = firstToken(rest), after = rest.substr(token.size());
    const bool beginsLine = trimmed(before).empty();
    const bool hasNumbers = startsWithANumber(after) || startsWith(firstToken(after), "#");
    if (token.size() > 2 && stripped(token, "#").empty())
        return beginsLine ? hasNumbers && after[0] != ' ' : has(",;|", before.back());
    if (isRemark(token))
        return false;
    const bool isInCapitals = std::none_of(token.begin(), token.end(), [](char c) { return c >= 'a' && c <= 'z'; });
    const bool isLast =
        firstToken(after).empty() && (beginsLine || before.back() != ' ' || !startsWithANumber(lastToken(before)));
    return isKnownError(token) || (token.size() > 3 && has("!?", token.back()) && token[1] != '#' &&
                                   (hasNumbers ? isInCapitals || after[0] != ' ' : isInCapitals && isLast));
}

/// Whether the #, % or // at the start of `rest` is part of a cell.
bool isPartOfACell(std::string_view before, std::string_view rest) {
    const std::size_t end = before.find_last_not_of(anySeparator);
    if (end == before.npos)
        return false;
    const std::string_view gap = before.substr(end + 1);
    const bool endsCell = rest.size() == 1 || has("\t,;|", rest[1]);
    // As in "BPM#1", "BPM #1" and "duty %"
    if (Cell{lastToken(before)}.kind() == Cell::Kind::Word)
        return gap.empty() || endsCell || isAsciiDigit(rest[1]);
    if (rest[0] == '%')
        return (isAsciiDigit(before[end]) && (gap.empty() || (gap == " " && endsCell))) || startsWith(rest, "%]") ||
               startsWith(rest, "%)");
    // Visual C's 1.#INF and 1.#QNAN
    return rest[0] == '#' && gap.empty() && before[end] == '.' && rest.size() > 1 && has("IQSJ", rest[1]);
}

std::size_t commentStart(std::string_view line) {
    // A spreadsheet quotes a comment that holds a comma. "#1" before numbers names a row.
    if (startsWith(line, "\"#") || startsWith(line, "\"%") || startsWith(line, "\"//")) {
        const std::string_view after = line.substr(std::min(line.find('"', 1), line.size()));
        if (!isErrorCell("", line.substr(1)) && (has(line.substr(2, 2), ' ') || !startsWithANumber(after)))
            return 0;
    }
    Quotes quotes;
    // Looking back must not make a long line slow.
    constexpr std::size_t reach = 256;
    for (std::size_t at = 0; at < line.size(); ++at) {
        const char c = line[at];
        if ((c != '"' && c != '#' && c != '%' && c != '/') || quotes.areOpenAfter(line, at) || c == '"')
            continue;
        const std::string_view before = line.substr(0, at).substr(at - std::min(at, reach));
        const std::string_view rest = line.substr(at, reach);
        if (c == '#' && isErrorCell(before, rest))
            at += firstToken(rest).size() - 1;
        else if ((c != '/' || startsWith(rest, "//")) && !isPartOfACell(before, rest))
            return at;
    }
    // Each half of the row would pass for a heading.
    if (quotes.open)
        throw Error("a quote is not closed. A cell cannot hold a line break");
    return line.size();
}

/// Where the bracket of "R = [1 2" is, or else 0.
std::size_t assignedMatrixStart(std::string_view text) {
    const std::size_t bracket = text.find('[');
    if (bracket == text.npos)
        return 0;
    const std::string_view name = trimmed(text.substr(0, bracket));
    const bool isOne = name.size() > 1 && name.back() == '=' && Cell{firstToken(name)}.kind() == Cell::Kind::Word;
    return isOne && Cell{firstToken(stripped(text.substr(bracket), "[ "))}.kind() != Cell::Kind::Word ? bracket : 0;
}

} // namespace

void makePlain(std::string& text) {
    constexpr std::pair<std::string_view, std::string_view> spellings[] = {
        {"\r\r\n", "\n"}, {"\r\n", "\n"},  {"\r", "\n"},    {"\x1A", ""},   {"\uFEFF", ""},
        {"\u2212", "-"},  {"\u2013", "-"}, {"\u00A0", " "}, {"\u202F", " "}};
    char* out = text.data();
    for (const char* in = out, * const end = in + text.size(); in != end;) {
        if (static_cast<signed char>(*in) >= ' ') {
            *out++ = *in++;
            continue;
        }
        const std::string_view rest(in, end - in);
        const auto found = std::find_if(std::begin(spellings), std::end(spellings), [&](const auto& spelling) {
            return *in == spelling.first[0] && startsWith(rest, spelling.first);
        });
        const auto [from, to] = found != std::end(spellings) ? *found : std::pair(rest.substr(0, 1), rest.substr(0, 1));
        if (!to.empty())
            *out++ = to[0];
        in += from.size();
    }
    text.resize(out - text.data());
}

void TableRow::split(char separator) {
    cells.clear();
    const std::size_t end = text.find_last_not_of(" \t,;[]") + 1;
    // A closing bracket may belong to a name, as in "y [mm]".
    const std::string_view filled = text.substr(0, std::min(text.find_first_not_of(']', end), text.size()));
    Quotes quotes;
    for (std::size_t start = 0, at = 0; at <= filled.size(); ++at) {
        if (at < filled.size()) {
            const char c = filled[at];
            if (c == '"' ? (quotes.areOpenAfter(filled, at), true)
                         : quotes.open || (c != separator && (separator != ' ' || c != '\t')))
                continue;
        }
        Cell cell{trimmed(filled.substr(start, at - start))};
        start = at + 1;
        if (separator == ' ' && cell.bare().empty())
            continue;
        if (cell.text.size() > 1 && cell.text.front() == '"' && cell.text.back() == '"')
            cell = {trimmed(cell.text.substr(1, cell.text.size() - 2)), true};
        if (cells.size() == mostCellsInARow)
            throw Error(place() + " is too long. Accepted: up to " + std::to_string(mostCellsInARow) + " cells.");
        cells.push_back(cell);
    }
    paddedWidth = cells.size() + (separator == ' ' ? 0 : std::count(text.begin() + end, text.end(), separator));
    while (cells.size() > 1 && cells.back().bare().empty())
        cells.pop_back();
}

bool TableRow::mayHaveDecimalCommas() const {
    for (std::size_t comma = text.find(','); comma != text.npos; comma = text.find(',', comma + 1)) {
        const std::size_t start = text.find_last_of(" \t;|", comma) + 1;
        std::string_view number = stripped(text.substr(start, text.find_first_of(" \t;|", comma) - start), "+-");
        if (const std::size_t point = number.find('.'); point <= 3 && number[0] != '0' && number.find(',') == point + 4)
            number.remove_prefix(isWhole(number.substr(point + 5)) ? point + 1 : 0);
        if (!isAsciiDigit(number[0]) || !isAsciiDigit(number.back()) || Cell{number}.kind() != Cell::Kind::Number)
            return false;
    }
    return true;
}

bool TableRows::nextLine(TableRow& row) {
    if (rest_.empty())
        return false;
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    row.line = ++line_;
    try {
        row.text = line.substr(0, commentStart(line));
    } catch (const Error& error) {
        throw Error(row.place() + ": " + error.what());
    }
    row.comment = line.substr(row.text.size());
    const std::size_t matrix = assignedMatrixStart(row.text);
    row.isAssigned = matrix != 0;
    row.text.remove_prefix(matrix);
    // pandas writes "" for a NaN that is alone on its line.
    if (row.text != "\"\"" && stripped(row.text, " \t,;\"[]").empty())
        row.text = {};
    return true;
}

bool TableRows::next(TableRow& row, char separator, std::size_t width) {
    while (nextLine(row)) {
        // Alone on its line, #STOP! can be a row only of a single column.
        const std::string_view text = stripped(row.text, " \t,;");
        const bool isAlone = text == "\"\"" || (startsWith(text, "#") && firstToken(text) == text);
        if (!text.empty() && !(isAlone && width != 1 && !isKnownError(text))) {
            row.split(separator);
            return true;
        }
    }
    return false;
}

char separatorOf(TableRow row, bool choosesColumns) {
    row.text = trimmed(row.text);
    const auto splits = [&](char separator) {
        if (!has(row.text, separator))
            return false;
        row.split(separator);
        return row.cells.size() > 1;
    };
    if (splits(';'))
        return ';';
    if (splits('\t') && row.text.find(",\t") == row.text.npos) {
        const auto isLoose = [&](const Cell& cell) {
            return cell.bare().empty() ? !choosesColumns : has(cell.bare(), ' ') && startsWithANumber(cell.bare());
        };
        return std::any_of(row.cells.begin(), row.cells.end(), isLoose) ? ' ' : '\t';
    }
    return splits(',') ? ',' : splits('|') ? '|' : ' ';
}

} // namespace rtloop
