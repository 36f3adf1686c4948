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

} // namespace rtloop
