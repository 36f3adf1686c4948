#include "mcoreRulesFile.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <map>
#include <sys/stat.h>
#include <utility>

#include "mcoreText.h"

namespace mcore {
namespace {

constexpr std::size_t fieldCount = 5;
constexpr off_t mostKilobytes = 1024;
constexpr std::size_t longestLine = 4096;
constexpr std::size_t mostRules = 1000;

std::string readBytes(const std::string& path) {
    const auto refusal = [&](const std::string& cause) {
        return Refusal("cannot read the rules file " + path + ": " + cause);
    };
    struct stat status{};
    if (stat(path.c_str(), &status) != 0)
        throw refusal(std::strerror(errno));
    // A pipe or a terminal would keep the IOC waiting.
    if (!S_ISREG(status.st_mode) && path != "/dev/null")
        throw refusal(S_ISDIR(status.st_mode) ? std::strerror(EISDIR) : "it is not an ordinary file");
    if (status.st_size > mostKilobytes << 10)
        throw refusal("it is larger than " + std::to_string(mostKilobytes) + " kB");
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
    std::string bytes(status.st_size, '\0');
    if (file)
        bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
    if (!file || std::ferror(file.get()))
        throw refusal(std::strerror(errno));
    return bytes;
}

/// It ends with LF, CRLF or CR.
std::string takeLine(std::string_view& bytes) {
    const std::string_view line = bytes.substr(0, bytes.find_first_of("\r\n"));
    bytes.remove_prefix(line.size());
    bytes.remove_prefix(bytes.substr(0, 2) == "\r\n" ? 2 : bytes.empty() ? 0 : 1);
    return stripped(line);
}

/// A comment starts at a # that begins the line or follows a blank.
std::string withoutComment(const std::string& line) {
    for (std::size_t mark = line.find('#'); mark != line.npos; mark = line.find('#', mark + 1))
        if (std::string before = stripped(line.substr(0, mark)); mark == 0 || before.size() < mark)
            return before;
    return line;
}

void checkVersion(const std::string& line, const std::string& place) {
    const std::string mark = "rtloop-rules";
    const std::string comment = line[0] == '#' ? stripped(line.substr(1)) : "";
    if (comment.compare(0, mark.size(), mark) != 0)
        return;
    if (const std::string version = stripped(comment.substr(mark.size())); version != "1")
        throw Refusal(place + ": the format's version is \"" + version + "\". Accepted: 1.");
}

Rule parseLine(const std::string& line, const std::string& place, Warnings& warnings) {
    const std::vector<std::string> fields = fieldsOf(line, ':', fieldCount);
    if (fields.size() < fieldCount)
        throw Refusal("it has " + std::to_string(fields.size()) +
                      " field(s), not 5. Accepted: name:policy:priority:affinity:pattern");
    return {fields, place, warnings};
}

} // namespace

RulesFile readRulesFile(const std::string& path) {
    return parseRules(readBytes(path), path);
}

RulesFile parseRules(std::string_view bytes, const std::string& path) {
    if (bytes.find('\0') != bytes.npos)
        throw Refusal(path + " holds NUL bytes, as UTF-16 does. Save it as UTF-8 or ASCII.");
    RulesFile file;
    std::map<std::string, unsigned> lineOfName;
    unsigned number = 0;
    while (!bytes.empty()) {
        const std::string written = takeLine(bytes);
        const std::string place = path + ":" + std::to_string(++number);
        checkVersion(written, place);
        const std::string line = withoutComment(written.substr(0, longestLine + 1));
        if (line.empty())
            continue;
        if (file.rules.size() + file.skipped == mostRules)
            throw Refusal(path + " has more than " + std::to_string(mostRules) + " lines that are no comments");
        try {
            if (line.size() > longestLine)
                throw Refusal("it is longer than " + std::to_string(longestLine) + " characters");
            Warnings warnings;
            file.rules.push_back(parseLine(line, place, warnings));
            if (const unsigned earlier = std::exchange(lineOfName[file.rules.back().name], number))
                warnings.push_back("it replaces the rule of the same name in line " + std::to_string(earlier) + ".");
            for (const std::string& warning : warnings)
                file.messages.push_back(place + ": WARNING: " + warning);
        } catch (const Refusal& refusal) {
            file.messages.push_back(place + ": ERROR: the line is skipped: " + refusal.what());
            ++file.skipped;
        }
    }
    return file;
}

} // namespace mcore
