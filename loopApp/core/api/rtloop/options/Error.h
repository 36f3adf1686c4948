#pragma once

#include <stdexcept>
#include <string>

namespace rtloop {

/// Refuses a command or a write. The text is for the user: what was given, and what would be accepted.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Runs `action`, and puts `context` before the text of whatever it throws.
template <typename Action>
auto withContext(const std::string& context, Action action) {
    try {
        return action();
    } catch (const std::exception& error) {
        throw Error(context + ": " + error.what());
    }
}

} // namespace rtloop
