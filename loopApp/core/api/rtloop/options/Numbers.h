// Numbers as users type them. The parsers throw Error with the cause.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rtloop {

/// A finite number, optionally followed by `unit` with an SI prefix: "10kHz", "10 kHz", "50µs".
/// Where the unit is "s" it is required, and "min" is known too. Where it is "%", so is the sign.
double parseNumber(std::string_view text, std::string_view unit = "");

/// "[1 2 3]" or "[1, 2, 3]", with optional semicolons between rows; or one bare number.
std::vector<double> parseArray(std::string_view text);

/// Whole numbers and inclusive ranges, in the order given: "17,27" or "0-3,8". None may repeat.
std::vector<double> parseIndexList(std::string_view text);

/// Whether this is meant as a number or an array rather than as a name.
bool looksNumeric(std::string_view text);

/// Short, for messages and the manual. A time or a frequency gets a fitting prefix.
std::string formatNumber(double number, std::string_view unit = "");

/// With 14 digits, as autosave writes it.
std::string formatAsSaved(double number);
/// What autosave gives back for it.
double asSaved(double number);

} // namespace rtloop
