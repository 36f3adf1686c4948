// What one cell of a text table holds.
#pragma once

#include <string>
#include <string_view>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

namespace rtloop {

inline bool has(std::string_view text, char wanted) {
    return text.find(wanted) != text.npos;
}
inline bool startsWith(std::string_view text, std::string_view start) {
    return text.substr(0, start.size()) == start;
}
inline bool isAsciiDigit(char c) {
    return c >= '0' && c <= '9';
}
inline bool isAsciiLetter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
/// Nothing but digits.
bool isWhole(std::string_view text);
/// Without any of `characters` at either end.
std::string_view stripped(std::string_view text, std::string_view characters);
/// For a message: cut to length, and without control characters.
std::string quoted(std::string_view text);

struct Cell {
    enum class Kind {
        Empty,
        /// With a point or a comma.
        Number,
        /// What programs write in a number's place: NaN, #N/A, ***.
        Missing,
        /// It begins as a number does: 5V, O.5, (1), 2theta, 2024-01-31.
        NumberLike,
        Word
    };

    Kind kind() const;
    /// Without the brackets of a printed matrix.
    std::string_view bare() const { return stripped(text, " \t[]"); }
    /// It is no word, and has a point or a comma beside a digit, or is a number with a negative exponent.
    bool isDecimal() const;
    /// Throws Error with the text and the cause.
    double number(bool hasDecimalCommas) const;
    std::string name() const;

    /// Without the quotes around it.
    std::string_view text;
    bool isQuoted = false;
};

} // namespace rtloop
