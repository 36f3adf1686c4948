#pragma once

#include <string>

namespace mcore {

/// The C library writes every repeat of a regular expression out, so a few characters can cost it gigabytes or hours.
/// Throws Refusal for such a pattern. Whether it is valid is left to regcomp().
void requireModestPattern(const std::string& pattern);

} // namespace mcore
