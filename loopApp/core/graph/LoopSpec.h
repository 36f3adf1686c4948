#pragma once

#include <string>
#include <vector>

#include <rtloop/engine/Registry.h>

namespace rtloop {

struct NodeSpec {
    NodeKind kind;
    std::string name;
    std::string type;
    /// As in "in=daq.ai0 kp=2". A later text's values replace an earlier one's.
    std::vector<std::string> options;
};

/// A loop as its user described it.
struct LoopSpec {
    std::string name;
    std::string options;
    /// The blocks run in this order.
    std::vector<NodeSpec> nodes;
};

} // namespace rtloop
