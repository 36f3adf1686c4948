#pragma once

#include "Compiler.h"
#include "ParameterStore.h"
#include "Supervisor.h"

namespace rtloop {

class Loop;

/// A second base for a node that is no part of the law, and serves the loop as a whole: a capture, or a replay.
class LoopPart {
public:
    /// The program has been compiled, and no device has been opened yet. Throws Error.
    virtual void join(Loop& loop) = 0;

protected:
    ~LoopPart() = default;
};

/// A live loop, from the first command to the closing of its devices. It starts no thread. Set-up throws Error.
class Loop : public InCycleMemory {
public:
    using RampNotice = std::function<void(const std::vector<std::string>& devices)>;

    Loop(const std::string& name, const std::string& options);
    ~Loop() { closeDevices(); }
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;

    void add(NodeKind kind, const std::string& nodeName, const std::string& type, const std::string& options);
    void set(const std::string& nodeName, const std::string& options);

    /// Compiles the program, and opens every device that can be opened, with its outputs safe.
    /// If some must ramp there, it waits for that, and first gives `beforeRamps` their names.
    void close(const RampNotice& beforeRamps = nullptr);
    bool isClosed() const { return closed_; }

    void startDevices();
    void closeDevices() noexcept;

    const std::string& name() const { return compiler_.spec().name; }
    const LoopOptions& options() const { return compiler_.options(); }
    const NodeEntries& nodes() const { return program_ ? program_->nodes() : compiler_.nodes(); }

    /// These exist once close() has succeeded.
    Program& program() { return *program_; }
    Gate& gate() { return program_->gate(); }
    ParameterFeed& feed() { return *feed_; }
    Runner& runner() { return *runner_; }
    ParameterStore& parameters() { return *parameters_; }
    Supervisor& supervisor() { return *supervisor_; }

private:
    void refuseIfClosed() const;
    void openDevices(const RampNotice& beforeRamps);

    Compiler compiler_;
    bool closed_ = false;
    std::unique_ptr<Program> program_;
    std::unique_ptr<ParameterFeed> feed_;
    std::unique_ptr<ParameterStore> parameters_;
    std::unique_ptr<Runner> runner_;
    std::unique_ptr<Supervisor> supervisor_;
};

} // namespace rtloop
