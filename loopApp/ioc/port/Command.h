#pragma once

#include <functional>
#include <string>
#include <vector>

#include <iocsh.h>

namespace rtloop {

/// A command's arguments as text. One that was left out is empty, and any surplus ones follow.
class Arguments {
public:
    Arguments(const std::vector<std::string>& names, std::vector<std::string> values)
        : names_(names), values_(std::move(values)) {}

    std::string operator[](std::size_t index) const { return index < values_.size() ? values_[index] : ""; }
    /// Throws Error if there are too many, or fewer than `required`. Options without their quotes are too many.
    void require(std::size_t required) const;

private:
    const std::vector<std::string>& names_;
    std::vector<std::string> values_;
};

struct Command {
    const char* name;
    std::vector<std::string> argumentNames;
    const char* usage;
    /// What it throws is printed, and sets iocsh's error.
    std::function<void(const Arguments&)> run;
};

/// Prints through errlog, in order with the shell's own output.
void printMessage(const std::string& message);

namespace detail {
void registerCommand(const Command& command, iocshCallFunc call);
void runCommand(const Command& command, const iocshArgBuf* arguments);
} // namespace detail

/// iocsh passes no context to a command, so each needs a function of its own.
template <const Command& command>
void registerCommand() {
    detail::registerCommand(command, [](const iocshArgBuf* arguments) { detail::runCommand(command, arguments); });
}

} // namespace rtloop
