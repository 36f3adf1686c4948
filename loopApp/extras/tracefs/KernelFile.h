// The small files of /proc and tracefs.
#pragma once

#include <string>
#include <unistd.h>
#include <utility>

namespace rtloop {

/// Owns a file descriptor.
class KernelFile {
public:
    explicit KernelFile(int descriptor = -1) : descriptor_(descriptor) {}
    KernelFile(KernelFile&& other) noexcept : descriptor_(other.release()) {}
    KernelFile& operator=(KernelFile&& other) noexcept {
        std::swap(descriptor_, other.descriptor_);
        return *this;
    }
    ~KernelFile() {
        if (descriptor_ >= 0)
            close(descriptor_);
    }

    /// Throws Error.
    static KernelFile open(const std::string& path, int flags);

    int get() const noexcept { return descriptor_; }
    int release() noexcept { return std::exchange(descriptor_, -1); }

private:
    int descriptor_;
};

/// Empty if it cannot be read.
std::string readKernelFile(const std::string& path);
/// Throws Error.
void writeKernelFile(const std::string& path, const std::string& text);

/// Throws Error with `what` and the words for errno.
[[noreturn]] void throwSystemError(const std::string& what);

} // namespace rtloop
