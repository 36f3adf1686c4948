#pragma once

#include "ParameterStore.h"
#include "Supervisor.h"
#include "Wiring.h"

namespace rtloop {

/// A loop's nodes, from the first command to the closing of its devices. It starts no thread.
/// Set-up throws Error.
class Loop : public InCycleMemory {
public:
    static constexpr std::size_t mostNodes = 10000;
    static constexpr std::size_t mostIos = 128;

    using RampNotice = std::function<void(const std::vector<std::string>& devices)>;

    Loop(std::string name, const std::string& options);
    ~Loop() { closeDevices(); }
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;

    void add(NodeKind kind, const std::string& nodeName, const std::string& type, const std::string& options);
    void set(const std::string& nodeName, const std::string& options);

    /// Resolves the wiring, and opens every device that can be opened, with its outputs safe.
    /// If some must ramp there, it waits for that, and first gives `beforeRamps` their names.
    void close(const RampNotice& beforeRamps = nullptr);
    bool isClosed() const { return closed_; }

    void startDevices();
    void closeDevices() noexcept;

    const std::string& name() const { return name_; }
    const LoopOptions& options() const { return options_; }
    NodeEntries& nodes() { return nodes_; }
    Gate& gate() { return gate_; }

    /// These exist once close() has succeeded.
    Wiring& wiring() { return *wiring_; }
    ParameterFeed& feed() { return feed_; }
    Runner& runner() { return *runner_; }
    ParameterStore& parameters() { return *parameters_; }
    Supervisor& supervisor() { return *supervisor_; }

private:
    std::unique_ptr<NodeEntry> declare(const NodeType& type, const std::string& nodeName, const Options& options);
    std::vector<std::string> nodeNames() const;
    void refuseIfClosed() const;
    void checkWhole() const;
    void openDevices(const RampNotice& beforeRamps);

    std::string name_;
    LoopOptions options_;
    Gate gate_;
    NodeEntries nodes_;
    std::map<std::string, std::size_t> indices_;
    Footprint footprint_;
    std::size_t ioCount_ = 0;
    bool closed_ = false;
    std::unique_ptr<Wiring> wiring_;
    ParameterFeed feed_{nodes_};
    std::unique_ptr<ParameterStore> parameters_;
    std::unique_ptr<Runner> runner_;
    std::unique_ptr<Supervisor> supervisor_;
};

} // namespace rtloop
