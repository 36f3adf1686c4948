#pragma once

#include <rtloop/engine/Node.h>

namespace rtloop {

/// Sees a loop at rest, in the loop thread: after the writes, and after every node's afterCycle().
class Observer {
public:
    virtual void cycleEnded(const Cycle& cycle) noexcept = 0;
    /// A wait has ended without a tick. The blocks may have been given new parameters.
    virtual void idled() noexcept = 0;

protected:
    ~Observer() = default;
};

} // namespace rtloop
