#pragma once

#include "LateWatch.h"
#include "LoopExtension.h"
#include "Runner.h"
#include "Thread.h"

namespace rtloop {

/// A loop's Trace PVs, and the thread trace-<name> that explains its late cycles while Trace is on.
class LoopTrace final : public LoopExtension {
public:
    LoopTrace(std::string loopName, PvTable& table);
    ~LoopTrace() override;

    void attach(Runner& runner) override;
    /// Follows the Trace PV.
    void update(pid_t loopThread, int loopCpu) override;
    /// Ends the thread and removes the tracefs instance.
    void stop() override;

private:
    /// In the order of the states of Trace_RBV.
    enum class Method { Off, Tracefs, Counters };
    class Session;

    void work(pid_t loopThread);
    void endSession();
    void showMethod(Method method, const std::string& why);

    std::string loopName_;
    PvTable& table_;
    Pv &wanted_, &method_, &why_, &verdict_, &worst_, &cause_, &late_;
    Runner* runner_ = nullptr;
    LateWatch watch_;
    /// It belongs to the thread, for as long as there is one.
    std::unique_ptr<Session> session_;
    std::atomic<bool> isBusy_{false};
    std::unique_ptr<PeriodicThread> thread_;
};

} // namespace rtloop
