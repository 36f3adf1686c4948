#pragma once

#include <string>
#include <vector>

namespace rtloop {

struct GpioChip {
    std::string path;
    /// The kernel's, such as gpiochip0. It can change with a kernel update; the label does not.
    std::string name;
    std::string label;
    unsigned lineCount = 0;
    /// The errno of a chip that could not be opened, of which only the path is known.
    int error = 0;
};

std::vector<GpioChip> listGpioChips();

/// A line for each, for loopProbe.
std::vector<std::string> describeGpioChips();

/// Takes a label, a name or a path. Throws Error, with the chips that there are.
GpioChip findGpioChip(const std::string& wanted);

} // namespace rtloop
