#pragma once

#include "Compiler.h"
#include "DeviceScript.h"
#include "Opening.h"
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
    Loop(const std::string& name, const std::string& options);
    /// Around an offline program, to learn what its parts would refuse. That goes to `mistakes`. It must not be opened.
    Loop(const LoopSpec& spec, std::unique_ptr<Program> offline, Mistakes& mistakes);
    ~Loop() { closeDevices(); }
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;

    void add(NodeKind kind, const std::string& nodeName, const std::string& type, const std::string& options);
    void set(const std::string& nodeName, const std::string& options);

    /// Compiles the program. No command can follow.
    /// `admit` may refuse the program, by throwing.
    void compile(void (*admit)(const Program&) = nullptr);
    /// Opens every device that can be opened, with its outputs safe, and waits for those that must ramp there.
    /// `afterFirstWrites` comes before that wait, and so does `beforeRamps` if there are any.
    void openDevices(const std::function<void()>& afterFirstWrites = nullptr,
                     const Opening::RampNotice& beforeRamps = nullptr);
    void close() {
        compile();
        openDevices();
    }
    bool isClosed() const { return closed_; }
    bool isReplay() const { return isReplay_; }
    const std::vector<Device*>& openedDevices() const { return opening_.opened(); }
    std::vector<Device*> devicesLeftUnsafe() const { return opening_.leftUnsafe(); }

    void startDevices();
    void closeDevices() noexcept;

    const std::string& name() const { return compiler_.spec().name; }
    const LoopOptions& options() const { return compiler_.options(); }
    const NodeEntries& nodes() const { return program_ ? program_->nodes() : compiler_.nodes(); }
    const std::string& optionsText() const { return compiler_.spec().options; }
    /// They outlast a compile() that fails. There are none in a replay, which must touch no device.
    std::vector<DeviceScript> deviceScripts() const { return isReplay_ ? std::vector<DeviceScript>() : scripts_; }

    /// These exist once compile() has succeeded.
    Program& program() { return *program_; }
    Gate& gate() { return program_->gate(); }
    ParameterFeed& feed() { return *feed_; }
    Runner& runner() { return *runner_; }
    ParameterStore& parameters() { return *parameters_; }
    Supervisor& supervisor() { return *supervisor_; }

private:
    void refuseIfClosed() const;
    void assemble(std::unique_ptr<Program> program);
    void noteScript(const std::string& nodeName);

    Compiler compiler_;
    std::vector<DeviceScript> scripts_;
    bool isReplay_ = false;
    bool closed_ = false;
    bool isOffline_ = false;
    std::unique_ptr<Program> program_;
    std::unique_ptr<ParameterFeed> feed_;
    std::unique_ptr<ParameterStore> parameters_;
    std::unique_ptr<Runner> runner_;
    std::unique_ptr<Supervisor> supervisor_;
    Opening opening_;
};

} // namespace rtloop
