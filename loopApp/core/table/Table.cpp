// From a file to the reader of its format.
#include <rtloop/table/Table.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <iconv.h>
#include <memory>
#include <sys/stat.h>
#include <unistd.h>

#include "TableCells.h"
#include "TableFormats.h"

namespace rtloop {
namespace {

// 4096 x 4096 numbers take 428 MB as numpy.savetxt writes them.
constexpr std::size_t mostFileMegabytes = 512;
constexpr off_t signatureBytes = 4096;

[[noreturn]] void refuseFor(int error, const std::string& path) {
    char folder[4096];
    const bool isRelative = path.rfind('/', 0) != 0 && getcwd(folder, sizeof folder);
    throw Error(std::strerror(error) + (isRelative ? std::string(" (the IOC is in ") + folder + ")" : ""));
}

Table tableOf(std::string bytes, const TableOptions& options) {
    if (startsWith(bytes, npyMagic))
        return parseNpy(bytes, options);
    return parseText(textIn(std::move(bytes)), options);
}

} // namespace

std::string fromUtf16(std::string bytes) {
    if (!startsWith(bytes, "\xFF\xFE") && !startsWith(bytes, "\xFE\xFF"))
        return bytes;
    // Two bytes become at most three.
    std::string text(bytes.size() / 2 * 3, '\0');
    char *in = bytes.data(), *out = text.data();
    std::size_t inLeft = bytes.size(), outLeft = text.size();
    const iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(converter) == -1)
        throw Error("it is UTF-16, which this host's iconv cannot convert: save it as UTF-8");
    iconv(converter, &in, &inLeft, &out, &outLeft);
    iconv_close(converter);
    // A Unix tool may have ended the file with a line end of one byte.
    if (inLeft > 1 || (inLeft == 1 && *in != '\n'))
        throw Error("it is UTF-16, and is damaged or cut short at byte " + std::to_string(bytes.size() - inLeft));
    text.resize(text.size() - outLeft);
    return text;
}

std::string textIn(std::string bytes) {
    bytes = fromUtf16(std::move(bytes));
    if (has(bytes, '\0'))
        throw Error("it holds NUL bytes, so it is not text. Accepted: .npy, and text in ASCII, UTF-8, or UTF-16 with a "
                    "byte-order mark.");
    return bytes;
}

std::string readTableFile(const std::string& path, std::size_t mostMegabytes) {
    struct stat status;
    if (stat(path.c_str(), &status) != 0)
        refuseFor(errno, path);
    if (!S_ISREG(status.st_mode))
        throw Error("it is not an ordinary file");
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
    if (!file)
        refuseFor(errno, path);
    std::string bytes;
    const auto readUpTo = [&](std::size_t size) {
        const std::size_t done = bytes.size();
        bytes.resize(size);
        if (std::fread(bytes.data() + done, 1, size - done, file.get()) != size - done)
            throw Error("it could not be read to its end");
    };
    readUpTo(std::min<off_t>(status.st_size, signatureBytes));
    refuseForeignFormat(bytes, path);
    if (status.st_size > static_cast<off_t>(mostMegabytes) << 20)
        throw Error("it is larger than " + std::to_string(mostMegabytes) + " MB");
    readUpTo(status.st_size);
    return bytes;
}

Table readTable(const std::string& path, const TableOptions& options) {
    return tableOf(readTableFile(path, mostFileMegabytes), options);
}

Table parseTable(std::string bytes, const TableOptions& options) {
    refuseForeignFormat(std::string_view(bytes).substr(0, signatureBytes), "FILE");
    return tableOf(std::move(bytes), options);
}

} // namespace rtloop
