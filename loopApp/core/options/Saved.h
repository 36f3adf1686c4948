// What autosave does to a value, and how that is undone. It keeps 14 digits of a number, and 199 characters of a text.
#pragma once

#include <optional>

#include <rtloop/options/Spec.h>

namespace rtloop {

/// What the rounding takes from each element. Saved beside the array, it gives that back exactly.
std::vector<double> remaindersOf(const std::vector<double>& array);
/// Remainders that cannot be this array's are ignored.
Value withRemainders(const Value& saved, const std::vector<double>& remainders);

/// A number that rounds to the script's, or to an end of the range, becomes that. A text that is the start of the
/// script's, cut as autosave would, becomes the script's.
Value unrounded(const Value& saved, const Value& script, const Spec& spec);
/// Whether a text has a length to which autosave cuts longer ones.
bool mayBeCut(const std::string& text);

/// A text as an array, of which autosave keeps all.
std::vector<double> toCodes(const std::string& text);
/// No value unless toCodes() gave these.
std::optional<std::string> fromCodes(const std::vector<double>& codes);

} // namespace rtloop
