#pragma once

#include <algorithm>
#include <charconv>
#include <cstring>
#include <string_view>
#include <type_traits>

namespace rtloop {

/// A part of a message: the system's words for an errno.
struct SystemError {
    int number;
};

/// A message that the loop thread can compose without allocating. What does not fit is cut.
class FixedText {
public:
    static constexpr std::size_t capacity = 1023;

    template <typename... Parts>
    void assign(const Parts&... parts) noexcept {
        length_ = 0;
        (append(parts), ...);
    }

    std::string_view view() const noexcept { return {text_, length_}; }

private:
    void append(std::string_view part) noexcept {
        const std::size_t count = std::min(part.size(), capacity - length_);
        std::copy_n(part.data(), count, text_ + length_);
        length_ += count;
    }

    // strerror may take a lock to look for a translation, so the causes that devices give are listed here.
    void append(SystemError error) noexcept;

    template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
    void append(Number number) noexcept {
        char digits[32];
        char* end = nullptr;
        if constexpr (std::is_integral_v<Number>)
            end = std::to_chars(digits, digits + sizeof digits, number).ptr;
        else
            end = writeReal(digits, number);
        append(std::string_view(digits, end - digits));
    }

    /// Six significant digits. to_chars has them only from GCC 11, and printf may allocate.
    static char* writeReal(char (&digits)[32], double number) noexcept;

    char text_[capacity] = {};
    std::size_t length_ = 0;
};

} // namespace rtloop
