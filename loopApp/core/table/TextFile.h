#pragma once

#include <string>

namespace rtloop {

/// Throws Error if it is no ordinary file, is too large, or cannot be read.
std::string readBytes(const std::string& path);

/// Takes UTF-8 or UTF-16, with any kind of line end, and gives UTF-8 with LF. Typographic minus signs and spaces
/// become plain ones. Throws Error if it is not text.
std::string plainText(std::string bytes);

} // namespace rtloop
