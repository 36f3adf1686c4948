#pragma once

#include <rtloop/engine/Node.h>

namespace rtloop {

/// Looks on while a program runs, in the loop thread.
class Observer {
public:
    /// After the writes, every node's afterCycle(), and what the limits did to the controllers.
    virtual void cycleEnded(const Cycle& cycle) noexcept = 0;
    /// A wait has ended without a tick. The blocks may have been given new parameters.
    virtual void idled() noexcept = 0;

protected:
    ~Observer() = default;
};

} // namespace rtloop
