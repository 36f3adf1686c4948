// iocsh does not say which scripts it is in the middle of, so they are looked for among the open files.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <sys/types.h>

namespace rtloop {

/// Between the words of a line.
constexpr const char* iocshSeparators = " \t\r(),";

/// Its device and inode.
using ScriptId = std::pair<dev_t, ino_t>;

/// Empty unless the file may be a script.
std::optional<ScriptId> scriptAt(const std::string& path);

/// Each with a path that opens it, even if it has been renamed.
std::map<ScriptId, std::string> openScripts();

/// The file of "< FILE" or "iocshLoad FILE", or empty.
std::string includedBy(const std::string& line);

} // namespace rtloop
