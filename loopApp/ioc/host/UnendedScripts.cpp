#include "UnendedScripts.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <dirent.h>
#include <fstream>
#include <sstream>
#include <sys/stat.h>

#include <epicsReadline.h>

namespace rtloop {
namespace {

/// Anything larger is a driver's data.
constexpr off_t largestScript = 16 << 20;

bool baseDropsUnendedLines() {
    char text[] = "line";
    FILE* const file = fmemopen(text, sizeof text - 1, "r");
    void* const reader = file ? epicsReadlineBegin(file) : nullptr;
    const bool drops = !reader || !epicsReadline(nullptr, reader);
    epicsReadlineEnd(reader);
    if (file)
        std::fclose(file);
    return drops;
}

/// Empty for a comment, or a line with no word.
std::string commandIn(const std::string& line) {
    const std::size_t first = line.find_first_not_of(" \t\r");
    if (std::none_of(line.begin(), line.end(), [](unsigned char each) { return std::isalnum(each); }) ||
        line[first] == '#')
        return "";
    return line.substr(first, line.find_last_not_of(" \t\r") + 1 - first);
}

bool isExit(const std::string& command) {
    return command.substr(0, command.find_first_of(" \t(")) == "exit";
}

std::string droppedCommand(const std::string& path) {
    std::ifstream file(path);
    std::string line;
    while (std::getline(file, line) && !file.eof())
        if (isExit(commandIn(line)) || line.find('\0') != line.npos)
            return "";
    // To iocsh, a file with only carriage returns is one line.
    std::istringstream rest(line);
    while (std::getline(rest, line, '\r'))
        if (const std::string command = commandIn(line); !command.empty())
            return isExit(command) ? "" : command;
    return "";
}

bool mayBeScript(const std::string& path, struct stat& status) {
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= largestScript;
}

bool isOpenOnlyForReading(const std::string& link) {
    struct stat status{};
    return lstat(link.c_str(), &status) == 0 && !(status.st_mode & S_IWUSR);
}

std::string fileName(const std::string& path) {
    char resolved[PATH_MAX];
    return realpath(path.c_str(), resolved) ? std::strrchr(resolved, '/') + 1 : path;
}

} // namespace

std::map<UnendedScripts::FileId, std::string> UnendedScripts::openFiles() {
    std::map<FileId, std::string> files;
    const std::string folder = "/proc/self/fd/";
    DIR* const links = opendir(folder.c_str());
    if (!links)
        return files;
    while (const dirent* entry = readdir(links)) {
        const std::string link = folder + entry->d_name;
        if (struct stat status{}; isOpenOnlyForReading(link) && mayBeScript(link, status))
            files[{status.st_dev, status.st_ino}] = link;
    }
    closedir(links);
    return files;
}

void UnendedScripts::note(const std::string& path) {
    static const bool areDropped = baseDropsUnendedLines();
    struct stat status{};
    if (!areDropped || !mayBeScript(path, status))
        return;
    const auto [entry, isNew] = descriptions_.try_emplace({status.st_dev, status.st_ino});
    if (const std::string command = isNew ? droppedCommand(path) : ""; !command.empty())
        entry->second = "the last line of " + fileName(path) + " has no line end: " + command.substr(0, 80);
}

void UnendedScripts::noteOpenOnes() {
    for (const auto& file : openFiles())
        note(file.second);
}

std::string UnendedScripts::takeEnded() {
    const auto open = openFiles();
    std::string ended;
    for (auto entry = descriptions_.begin(); entry != descriptions_.end();) {
        const bool isOpen = open.count(entry->first) != 0;
        if (!isOpen && ended.empty())
            ended = entry->second;
        entry = isOpen ? std::next(entry) : descriptions_.erase(entry);
    }
    return ended;
}

} // namespace rtloop
