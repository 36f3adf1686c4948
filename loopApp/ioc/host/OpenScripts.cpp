#include "OpenScripts.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "Descriptor.h"

namespace rtloop {

std::optional<ScriptId> scriptAt(const std::string& path) {
    // Anything larger is a driver's data.
    constexpr off_t largestScript = 16 << 20;
    struct stat file{};
    if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0 || file.st_size > largestScript)
        return std::nullopt;
    return ScriptId{file.st_dev, file.st_ino};
}

std::map<ScriptId, std::string> openScripts() {
    const std::string folder = "/proc/self/fd/";
    std::map<ScriptId, std::string> scripts;
    for (const std::string& number : entriesOf(AT_FDCWD, folder))
        if ((fcntl(std::stoi(number), F_GETFL) & O_ACCMODE) == O_RDONLY)
            if (const auto script = scriptAt(folder + number))
                scripts[*script] = folder + number;
    return scripts;
}

std::string includedBy(const std::string& line) {
    const std::string load = "iocshLoad";
    std::size_t at = line.find_first_not_of(iocshSeparators);
    if (at == line.npos || (line[at] != '<' && line.compare(at, load.size(), load) != 0))
        return "";
    std::string path;
    char quote = 0;
    for (at = line.find_first_not_of(iocshSeparators, at + (line[at] == '<' ? 1 : load.size())); at < line.size();
         ++at) {
        const char each = line[at];
        if (quote ? each == quote : each == '"' || each == '\'')
            quote = quote ? '\0' : each;
        else if (!quote && (each == '>' || std::string_view(iocshSeparators).find(each) != line.npos))
            break;
        else
            path += !quote && each == '\\' ? line[++at] : each;
    }
    return path;
}

} // namespace rtloop
