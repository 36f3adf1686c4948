#pragma once

#include <memory>

#include <mcoreCpuSet.h>

#include "KernelFile.h"
#include "TraceDecoder.h"

namespace rtloop {

/// A tracefs instance of our own, on the monotonic clock. Nothing outside its folder is written, so other users of
/// tracing are not disturbed. Making and removing one takes the kernel tenths of a second.
class TraceInstance {
public:
    /// Records these kinds of event, and markers, on these CPUs. Throws Error with what is missing.
    TraceInstance(const std::string& owner, const mcore::CpuSet& cpus, const std::vector<TraceEvent::Kind>& kinds);

    /// Removes the instances of IOCs that were killed. The kernel refuses to remove one that is in use.
    static void removeAbandoned();

    /// A thread that writes here learns from its Marker event what the trace calls it. In a container, that is
    /// not its own id.
    KernelFile openMarker() const;
    /// Leaves out the Waking events of all other tasks.
    void watchWakingOf(int task);
    void record(bool on);

    /// Appends what has happened since the last call, in order of time.
    void read(TraceEvents& events);

private:
    struct Folder {
        ~Folder();
        std::string path;
    };
    struct Pipe {
        int cpu;
        KernelFile file;
    };

    void create(const std::string& owner, const mcore::CpuSet& cpus);
    void enable(TraceEvent::Kind kind);

    std::string mountPoint_;
    Folder folder_; // before the pipes, which must close first
    std::vector<Pipe> pipes_;
    std::unique_ptr<TraceDecoder> decoder_;
    std::string page_;
};

} // namespace rtloop
