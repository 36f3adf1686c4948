#include "Command.h"

#include <deque>

#include <errlog.h>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

namespace rtloop {
namespace {

/// iocsh keeps pointers into this.
struct Definition {
    std::string argumentList;
    iocshArg argument;
    const iocshArg* arguments;
    iocshFuncDef function;
};

} // namespace

void Arguments::require(std::size_t required) const {
    if (values_.size() > names_.size())
        throw Error("\"" + values_[names_.size()] + "\" is one argument too many. Accepted: " +
                    (names_.empty() ? "none" : joined(names_)) + ". Options go together, in one pair of quotes.");
    for (std::size_t index = 0; index < required; ++index)
        if ((*this)[index].empty())
            throw Error("the argument " + names_[index] + " is missing. Accepted: " + joined(names_) + ".");
}

void printMessage(const std::string& message) {
    // errlog cuts what is longer than 256 bytes. It waits for the console only in the shell's thread, and no other
    // may: a blocked console would then keep outputs from going safe.
    constexpr std::size_t piece = 200;
    const std::string line = message + "\n";
    for (std::size_t start = 0; start < line.size(); start += piece)
        errlogPrintf("%s", line.substr(start, piece).c_str());
}

void detail::registerCommand(const Command& command, iocshCallFunc call) {
    static auto& definitions = *new std::deque<Definition>;
    Definition& definition = definitions.emplace_back();
    // One list of words, since iocsh would drop arguments beyond the declared ones without a word.
    definition.argumentList = joined(command.argumentNames, ", ");
    definition.argument = {definition.argumentList.c_str(), iocshArgArgv};
    definition.arguments = &definition.argument;
    definition.function = {command.name, 1, &definition.arguments, command.usage};
    iocshRegister(&definition.function, call);
}

void detail::runCommand(const Command& command, const iocshArgBuf* arguments) {
    try {
        char** const words = arguments[0].aval.av; // the first is the command's name
        command.run(Arguments(command.argumentNames, {words + 1, words + arguments[0].aval.ac}));
    } catch (const std::exception& error) {
        printMessage(std::string(command.name) + ": ERROR: " + error.what());
        iocshSetError(1);
    }
}

} // namespace rtloop
