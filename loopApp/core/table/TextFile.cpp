#include "TextFile.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <sys/stat.h>
#include <unistd.h>

#include <rtloop/options/Error.h>

namespace rtloop {
namespace {

// Twice what a million numbers take at numpy's full precision.
constexpr off_t mostFileMegabytes = 64;

[[noreturn]] void refuseFor(int error, const std::string& path) {
    char folder[4096];
    const bool isRelative = path.rfind('/', 0) != 0 && getcwd(folder, sizeof folder);
    throw Error(std::strerror(error) + (isRelative ? std::string(" (the IOC is in ") + folder + ")" : ""));
}

/// Surrogates are left unpaired: they can stand only in headings and comments.
std::string fromUtf16(const std::string& bytes, bool lowByteFirst) {
    std::string text;
    for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
        const unsigned low = static_cast<unsigned char>(bytes[at + (lowByteFirst ? 0 : 1)]);
        const unsigned unit = static_cast<unsigned char>(bytes[at + (lowByteFirst ? 1 : 0)]) << 8 | low;
        if (unit < 0x80)
            text += char(unit);
        else if (unit < 0x800)
            text += {char(0xC0 | unit >> 6), char(0x80 | (unit & 0x3F))};
        else
            text += {char(0xE0 | unit >> 12), char(0x80 | (unit >> 6 & 0x3F)), char(0x80 | (unit & 0x3F))};
    }
    return text;
}

struct Replacement {
    std::string_view from;
    std::string_view to;
};

// Line ends, the end-of-file mark of DOS, the byte-order mark, the minus sign, the en dash and unbreakable spaces.
constexpr Replacement replacements[] = {{"\r\r\n", "\n"}, {"\r\n", "\n"},  {"\r", "\n"},
                                        {"\x1A", ""},     {"\uFEFF", ""},  {"\u2212", "-"},
                                        {"\u2013", "-"},  {"\u00A0", " "}, {"\u202F", " "}};

} // namespace

std::string readBytes(const std::string& path) {
    struct stat status;
    if (stat(path.c_str(), &status) != 0)
        refuseFor(errno, path);
    if (!S_ISREG(status.st_mode))
        throw Error("it is not an ordinary file");
    if (status.st_size > mostFileMegabytes << 20)
        throw Error("it is larger than " + std::to_string(mostFileMegabytes) + " MB");
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
    std::string bytes(status.st_size, '\0');
    if (!file)
        refuseFor(errno, path);
    if (std::fread(bytes.data(), 1, bytes.size(), file.get()) != bytes.size())
        throw Error("it could not be read to its end");
    return bytes;
}

std::string plainText(std::string bytes) {
    std::string text = std::move(bytes);
    if (const std::string mark = text.substr(0, 2); mark == "\xFF\xFE" || mark == "\xFE\xFF")
        text = fromUtf16(text, mark == "\xFF\xFE");
    if (text.find('\0') != text.npos)
        throw Error("it is not text: save it as CSV, with numpy.savetxt, or with MATLAB's writematrix");

    std::string plain;
    plain.reserve(text.size());
    for (std::string_view rest = text; !rest.empty();) {
        Replacement next{rest.substr(0, 1), rest.substr(0, 1)};
        for (const Replacement& replacement : replacements) {
            if (rest.front() == replacement.from.front() &&
                rest.substr(0, replacement.from.size()) == replacement.from) {
                next = replacement;
                break;
            }
        }
        rest.remove_prefix(next.from.size());
        plain += next.to;
    }
    return plain;
}

} // namespace rtloop
