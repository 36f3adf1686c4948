// Reading what users type, and telling them what is wrong with it.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace mcore {

/// Its text is for the user: what was given, and what would be accepted.
using Refusal = std::runtime_error;

/// Removes white space, no-break spaces and byte-order marks from both ends.
std::string stripped(std::string_view text);

/// The stripped parts between separators. The last of `most` parts takes the rest.
std::vector<std::string> fieldsOf(std::string_view text, char separator, std::size_t most = std::string::npos);

/// Empty unless the text is nothing but decimal digits, and fits.
std::optional<unsigned> wholeNumber(std::string_view text);

/// The end of a message about an unknown name: the known one that is most like it, if any is, and the list.
std::string suggestion(const std::string& unknown, const std::vector<std::string>& known);

/// Prints a line through errlog, in order with the shell's own output.
void report(const std::string& line);

/// For a thread that is starting. It holds a lock that errlog's thread needs to start, and so cannot wait for it.
void reportWithoutWaiting(const std::string& line);

/// Keeps exceptions out of C. Prints what `action` throws, and then returns -1.
template <typename Action>
long reportingFailure(const char* function, const Action& action) {
    try {
        action();
        return 0;
    } catch (const std::exception& error) {
        report(std::string(function) + ": ERROR: " + error.what());
        return -1;
    }
}

inline std::string textOf(const char* text) {
    return text ? text : "";
}

} // namespace mcore
