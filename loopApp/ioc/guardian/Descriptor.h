#pragma once

#include <string>
#include <utility>
#include <vector>

namespace rtloop {

/// An open file, which it closes.
class Descriptor {
public:
    Descriptor() = default;
    /// Takes what a system call has just returned. If that failed, it throws Error with `what` and errno's text.
    Descriptor(int opened, const char* what);
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor();

    int get() const { return number_; }

private:
    int number_ = -1;
};

// These take a path from the open folder `from`, or from AT_FDCWD, and give nothing if it cannot be read.

std::vector<std::string> entriesOf(int from, const std::string& folder);
std::string contentsOf(int from, const std::string& file);

} // namespace rtloop
