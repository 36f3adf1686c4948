#pragma once

#include <rtloop/engine/Node.h>
#include <rtloop/engine/Registry.h>

namespace rtloop {

/// A step of the control law.
class Block : public Node {
public:
    /// Loop thread, every cycle. An input may be NaN. An exception is caught, and latches a fault.
    virtual void step(const Cycle& cycle) = 0;
};

} // namespace rtloop
