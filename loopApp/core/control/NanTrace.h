#pragma once

#include "Relations.h"

namespace rtloop {

/// An element of a node's signal.
struct Place {
    std::size_t offset() const noexcept { return output->output->offset() + index; }

    const NodeEntry* node = nullptr;
    const OutputSpec* output = nullptr;
    std::size_t index = 0;
};

/// Follows a value that is not finite back to a device, or to a block that made it from good inputs.
Place traceNan(const NodeEntries& nodes, Relations& relations, const SignalStore& store, std::size_t offset) noexcept;

} // namespace rtloop
