#pragma once

#include <memory>
#include <string>
#include <sys/types.h>
#include <vector>

namespace rtloop {

class PvTable;
class Runner;

/// What a library above this one adds to every loop of the IOC, such as tracing.
class LoopExtension {
public:
    /// It may add PVs to the table. No node can then take their names.
    using Make = std::unique_ptr<LoopExtension> (*)(const std::string& loopName, PvTable& table);

    /// For a dbd registrar. It applies to the loops that are created afterwards.
    static void add(Make make);
    static std::vector<std::unique_ptr<LoopExtension>> makeAll(const std::string& loopName, PvTable& table);

    virtual ~LoopExtension() = default;

    /// Before the first cycle.
    virtual void attach(Runner& runner) = 0;
    /// For the publisher, while the loop thread runs.
    virtual void update(pid_t loopThread, int loopCpu) = 0;
    /// At shutdown, also of a loop that never started. Not at the same time as update().
    virtual void stop() = 0;
};

} // namespace rtloop
