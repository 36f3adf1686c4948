// Names that users type, which ignore case.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rtloop {

std::string lowerCase(std::string_view text);
bool sameName(std::string_view a, std::string_view b);
std::string_view trimmed(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string joined(const std::vector<std::string>& words, const char* separator = ", ");

/// Throws unless `name` is a letter followed by letters, digits and underscores. `what` is such as "node".
void requireIdentifier(const std::string& name, const char* what);

/// The end of a message about an unknown name: the nearest known one, if any is near, and the list.
std::string suggestion(std::string_view unknown, const std::vector<std::string>& known);

struct Slice {
    std::size_t first = 0;
    std::size_t count = 0;
};

/// Reads "ai", "ai3", "ai[3]" or the inclusive "ai[0:39]" as a part of the vector `name`.
/// Empty if `text` names something else. Throws if it is malformed or outside `width`.
std::optional<Slice> sliceOf(std::string_view text, std::string_view name, std::size_t width);

} // namespace rtloop
