#include "KernelFile.h"

#include <cerrno>
#include <cstring>
#include <fcntl.h>

#include <rtloop/options/Error.h>

namespace rtloop {

void throwSystemError(const std::string& what) {
    const int error = errno;
    throw Error(what + ": " + std::strerror(error));
}

KernelFile KernelFile::open(const std::string& path, int flags) {
    KernelFile file(::open(path.c_str(), flags | O_CLOEXEC));
    if (file.get() < 0)
        throwSystemError("cannot open " + path);
    return file;
}

std::string readKernelFile(const std::string& path) {
    const KernelFile file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string text;
    char piece[4096];
    for (ssize_t length = 0; file.get() >= 0 && (length = read(file.get(), piece, sizeof piece)) > 0;)
        text.append(piece, length);
    return text;
}

void writeKernelFile(const std::string& path, const std::string& text) {
    if (write(KernelFile::open(path, O_WRONLY).get(), text.data(), text.size()) < 0)
        throwSystemError("cannot write " + text + " to " + path);
}

} // namespace rtloop
