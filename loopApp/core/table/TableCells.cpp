#include "TableCells.h"

#include <algorithm>

#include <rtloop/options/Numbers.h>

namespace rtloop {
namespace {

/// Whether it has the form of a decimal number, whatever its size.
bool isNumeral(std::string_view text) {
    const auto skip = [&](std::string_view characters, std::size_t most) {
        const std::size_t count = std::min({text.find_first_not_of(characters), text.size(), most});
        text.remove_prefix(count);
        return count;
    };
    const auto skipDigits = [&] { return skip("0123456789", text.npos); };
    skip("+-", 1);
    const std::size_t whole = skipDigits();
    skip(".,", 1);
    if (whole + skipDigits() == 0)
        return false;
    if (skip("eEdD", 1) == 0)
        return text.empty();
    skip("+-", 1);
    return skipDigits() != 0 && text.empty();
}

/// Where the first letter or digit is. Signs beyond ASCII are passed over too, since a dash or an invisible space
/// before a number must not make a word of it: Latin-1's but for ° and µ, and UTF-8's punctuation, symbols and wide
/// forms.
std::size_t afterSigns(std::string_view text) {
    std::size_t at = 0;
    while (at < text.size() && !isAsciiLetter(text[at]) && !isAsciiDigit(text[at])) {
        const auto byte = static_cast<unsigned char>(text[at]);
        const bool isLongSign = byte == 0xEF || (byte == 0xE2 && !startsWith(text.substr(at), "\u2126"));
        if (byte == 0xB0 || byte == 0xB5 || (byte >= 0xC0 && byte != 0xC2 && !isLongSign))
            break;
        at += isLongSign && at + 2 < text.size() && (text[at + 1] & 0xC0) == 0x80 ? 3 : 1;
    }
    return at;
}

bool standsForANumber(std::string_view text) {
    const std::string word = lowerCase(stripped(text, "+-<>()'"));
    for (const char* missing : {"nan", "qnan", "snan", "inf", "infinity", "na", "n/a", "n.a.", "null", "none", "tbd"})
        if (word == missing)
            return true;
    // LibreOffice's errors, and a formula
    return startsWith(word, "nan(") || startsWith(word, "err:") || text[0] == '=' ||
           (text[0] == '#' && text.size() > 1);
}

} // namespace

bool isWhole(std::string_view text) {
    return !text.empty() && std::all_of(text.begin(), text.end(), isAsciiDigit);
}

std::string_view stripped(std::string_view text, std::string_view characters) {
    const std::size_t first = text.find_first_not_of(characters);
    return first == text.npos ? text.substr(0, 0) : text.substr(first, text.find_last_not_of(characters) - first + 1);
}

std::string quoted(std::string_view text) {
    std::string shown(text.substr(0, 40));
    std::replace_if(shown.begin(), shown.end(), [](unsigned char c) { return c < ' '; }, ' ');
    return '"' + shown + (text.size() > shown.size() ? "...\"" : "\"");
}

Cell::Kind Cell::kind() const {
    const std::string_view cell = bare();
    if (cell.empty())
        return Kind::Empty;
    if (isNumeral(cell))
        return Kind::Number;
    const std::size_t start = afterSigns(cell);
    const std::string_view rest = cell.substr(start);
    if (rest.empty())
        return cell == "%" || cell == "#" ? Kind::Word : Kind::Missing;
    if (isAsciiDigit(rest[0])) {
        // "01H", "#1" and "! 2024 run" cannot be numbers with a unit.
        const std::size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
        const bool isCode = start == 0 && rest[0] == '0' && digits > 1 && isAsciiLetter(rest[digits % rest.size()]);
        const bool isRemark = start > 0 && cell[start - 1] == ' ' && !has("+-", cell[0]) && !isNumeral(rest) &&
                              std::any_of(rest.begin(), rest.end(), isAsciiLetter);
        return isCode || isRemark || (cell[0] == '#' && isWhole(rest)) ? Kind::Word : Kind::NumberLike;
    }
    if (rest.size() > 2 && has("OolI", rest[0]) && has(".,", rest[1]) && isNumeral(rest.substr(1)))
        return Kind::NumberLike;
    return standsForANumber(cell) ? Kind::Missing : Kind::Word;
}

bool Cell::isDecimal() const {
    const Kind what = kind();
    for (std::size_t at = 1; what != Kind::Word && at < text.size(); ++at)
        if ((has(".,", text[at - 1]) && isAsciiDigit(text[at])) ||
            (what == Kind::Number && (text[at] == '.' || (text[at] == '-' && isAsciiLetter(text[at - 1])))))
            return true;
    return false;
}

double Cell::number(bool hasDecimalCommas) const {
    std::string cell(bare());
    if (cell.empty())
        throw Error("the cell is empty");
    if (hasDecimalCommas)
        std::replace(cell.begin(), cell.end(), ',', '.');
    // Fortran's exponent
    if (const std::size_t d = cell.find_first_of("dD"); d != cell.npos && isNumeral(cell))
        cell[d] = 'e';
    try {
        return parseNumber(cell);
    } catch (const Error& error) {
        if (has(cell, ' ') && kind() == Kind::NumberLike)
            throw Error(quoted(text) + " is not one number: use one kind of separator, decimal points, and no units");
        throw Error(quoted(text) + ": " + error.what());
    }
}

std::string Cell::name() const {
    std::string name;
    for (std::size_t at = 0; at < text.size(); at += isQuoted && startsWith(text.substr(at), "\"\"") ? 2 : 1)
        name += text[at];
    return name;
}

} // namespace rtloop
