#pragma once

#include "OpenScripts.h"

namespace rtloop {

/// Follows the scripts whose last command has no line end, which iocsh drops without a word.
class UnendedScripts {
public:
    /// For a script that iocsh is about to read.
    void note(const std::string& path);
    void noteOpenOnes();
    /// Describes one that has come to its end, if any, and forgets all such.
    std::string takeEnded();

private:
    std::map<ScriptId, std::string> descriptions_;
};

} // namespace rtloop
