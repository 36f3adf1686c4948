#pragma once

#include <map>
#include <string>
#include <sys/types.h>

namespace rtloop {

/// Follows the scripts whose last command has no line end, which iocsh drops without a word. iocsh does not say which
/// files it is reading, so they are looked for among the open files of the process.
class UnendedScripts {
public:
    /// For a script that iocsh is about to read.
    void note(const std::string& path);
    void noteOpenOnes();
    /// Describes one that has come to its end, if any, and forgets all such.
    std::string takeEnded();

private:
    using FileId = std::pair<dev_t, ino_t>;

    static std::map<FileId, std::string> openFiles();

    std::map<FileId, std::string> descriptions_;
};

} // namespace rtloop
