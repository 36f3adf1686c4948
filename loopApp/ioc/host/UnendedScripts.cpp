#include "UnendedScripts.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <fstream>
#include <sstream>

#include <epicsReadline.h>

namespace rtloop {
namespace {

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

std::string fileName(const std::string& path) {
    char resolved[PATH_MAX];
    return realpath(path.c_str(), resolved) ? std::strrchr(resolved, '/') + 1 : path;
}

} // namespace

void UnendedScripts::note(const std::string& path) {
    static const bool areDropped = baseDropsUnendedLines();
    const auto script = scriptAt(path);
    if (!areDropped || !script)
        return;
    const auto [entry, isNew] = descriptions_.try_emplace(*script);
    if (const std::string command = isNew ? droppedCommand(path) : ""; !command.empty())
        entry->second = "the last line of " + fileName(path) + " has no line end: " + command.substr(0, 80);
}

void UnendedScripts::noteOpenOnes() {
    for (const auto& file : openScripts())
        note(file.second);
}

std::string UnendedScripts::takeEnded() {
    const auto open = openScripts();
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
