#pragma once

#include <mcoreHost.h>

#include "Guardian.h"
#include "KnownFiles.h"
#include "LateOpening.h"
#include "LoopExtension.h"
#include "LoopPvs.h"
#include "NodePvs.h"
#include "Port.h"
#include "RealtimeCheck.h"
#include "Salvage.h"
#include "Watchdog.h"

namespace rtloop {

/// A loop's life in an IOC: set-up, its threads, pausing and shutdown. It lives as long as the process.
class HostedLoop {
public:
    /// Throws Error if the name is unfit. From here on it has PVs, which say why if it turns out invalid.
    explicit HostedLoop(const std::string& name);

    const std::string& name() const { return port_.name(); }
    Port& port() { return port_; }
    /// Null if loopCreate's options were refused.
    Loop* loop() { return loop_.get(); }
    /// Null unless it is running.
    const LoopThread* thread() const { return thread_.get(); }
    /// Null unless it is running and asked for one.
    const mcore::IdleStateBlock* idleStateBlock() const { return idleStateBlock_.get(); }

    /// Makes sure that it never starts. The first reason stays. Its devices still go safe, now or at close().
    void invalidate(const std::string& reason);
    /// Empty for a valid loop.
    const std::string& whyInvalid() const { return whyInvalid_; }

    /// A loop file describes it, so no line of a script is missing.
    void noteLoopFile(const LoopFile& file);
    /// That device's safe values are then in doubt.
    void noteRefusedOptions(const std::string& node) { salvage_.noteRefusedOptions(node); }
    void refuseReserved(const std::string& node) const { pvs_.refuseReserved(node); }
    /// Writes it as a loop file. Throws Error.
    void save(const std::string& path);

    // These throw Error, and the caller then invalidates the loop.
    void create(const std::string& options);
    void addNode(NodeKind kind, const std::string& node, const std::string& type, const std::string& options);
    void set(const std::string& node, const std::string& options);
    /// Does nothing to a loop that is closed or invalid.
    void close();
    void loadRecords(const std::string& prefix);
    void loadOptionalRecords();
    void start();

    /// Why the loop must not run, such as a paused IOC; or empty. A reason disables it.
    void suspend(const std::string& reason);
    /// After suspend(): waits until the outputs are safe, and says so if they cannot be.
    void awaitSafeOutputs();
    /// After awaitSafeOutputs(): ends the threads and closes the devices.
    void stop();

private:
    Loop& configurable();
    void salvage(Salvage::Moment moment);
    Nanos update();
    void updateInhibit();

    Port& port_;
    std::string whyInvalid_;
    std::vector<std::string> prefixes_;
    KnownFiles files_;
    std::unique_ptr<Loop> loop_;
    Salvage salvage_;
    std::deque<LateOpening> lateOpenings_;
    /// These come before pvs_, which keeps nodes from taking the names that it finds.
    Guardian guardian_;
    std::vector<std::unique_ptr<LoopExtension>> extensions_;
    ChangeLog changes_;
    LoopPvs pvs_;
    std::unique_ptr<NodePvs> nodePvs_;

    std::unique_ptr<LoopThread> thread_;
    std::unique_ptr<RealtimeCheck> realtime_;
    std::unique_ptr<mcore::IdleStateBlock> idleStateBlock_;
    std::unique_ptr<Watchdog> watchdog_;

    /// Between the publisher and whoever pauses or stops the loop.
    Mutex mutex_;
    std::string whySuspended_;
    std::string whyNotRealtime_;
    std::string faultLogged_;
    std::uint64_t tickPublished_ = 0;
};

} // namespace rtloop
