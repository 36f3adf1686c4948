#include "LoopTrace.h"

#include <cmath>
#include <fcntl.h>

#include <mcorePlacement.h>

#include "Command.h"
#include "HostCounters.h"
#include "TraceInstance.h"
#include "VerdictLog.h"

#include <epicsExport.h>

namespace rtloop {
namespace {

using Kind = TraceEvent::Kind;

/// The kernel's buffer of 1.4 MB a CPU holds this long at 100,000 cycles a second.
constexpr Nanos readPeriod = 40 * millisecond;
/// Events pile up while no cycle ends.
constexpr std::size_t mostEvents = 200000;

void rtloopTraceRegister() {
    LoopExtension::add([](const std::string& loopName, PvTable& table) -> std::unique_ptr<LoopExtension> {
        return std::make_unique<LoopTrace>(loopName, table);
    });
}

} // namespace

extern "C" {
epicsExportRegistrar(rtloopTraceRegister);
}

/// From Trace on to Trace off.
class LoopTrace::Session {
public:
    Session(LoopTrace& trace, pid_t loopThread) : trace_(trace) {
        std::string whyNoTracefs;
        try {
            cpus_ = mcore::readPlacement(loopThread).value_or(mcore::Placement{}).cpus;
            instance_.emplace(trace.loopName_, cpus_,
                              std::vector{Kind::Switch, Kind::Waking, Kind::IrqEntry, Kind::IrqExit, Kind::SoftirqEntry,
                                          Kind::SoftirqExit, Kind::Nmi});
            marker_ = instance_->openMarker();
        } catch (const std::exception& error) {
            instance_.reset();
            whyNoTracefs = error.what();
            counters_ = HostCounters::read();
            printMessage("loop " + trace.loopName_ + ": Trace uses the kernel's counters, since " + whyNoTracefs + ".");
        }
        trace.verdict_.setText("");
        trace.worst_.setText("");
        trace.cause_.set(0.0);
        trace.late_.setCount(0);
        followThreshold();
        trace.runner_->timeBlocks(true);
        trace.watch_.start(loopThread, KernelFile(instance_ ? fcntl(marker_.get(), F_DUPFD_CLOEXEC, 0) : -1));
        trace.showMethod(instance_ ? Method::Tracefs : Method::Counters, whyNoTracefs);
    }

    ~Session() {
        trace_.watch_.stop();
        trace_.runner_->timeBlocks(false);
    }

    void step() {
        followThreshold();
        // In this order, so that the events reach to the end of every cycle that was collected.
        const LateWatch::Findings findings = trace_.watch_.collect();
        HostCounters earlier;
        if (instance_)
            readEvents(*instance_);
        else
            earlier = std::exchange(counters_, HostCounters::read());

        if (findings.worst)
            show(judge(*findings.worst, earlier), findings.worst->response);
        trace_.late_.setCount(lateCycles_ += findings.lateCycles);
        log_.count(findings.lateCycles);
        if (const std::string line = log_.take(MonotonicClock::now()); !line.empty())
            printMessage("loop " + trace_.loopName_ + ": LATE: " + line);
        forgetEventsBefore(findings.reached);
    }

private:
    void followThreshold() {
        const double threshold = trace_.table_.find("Response:Threshold")->read().value.number;
        trace_.watch_.setThreshold(std::llround(threshold * microsecond));
    }

    void readEvents(TraceInstance& instance) {
        instance.read(events_);
        for (auto event = events_.begin(); loopTask_ < 0 && event != events_.end(); ++event)
            if (event->kind == Kind::Marker)
                instance.watchWakingOf(loopTask_ = event->task);
    }

    void forgetEventsBefore(Nanos time) {
        auto kept = std::partition_point(events_.begin(), events_.end(),
                                         [&](const TraceEvent& event) { return event.time < time; });
        if (static_cast<std::size_t>(events_.end() - kept) > mostEvents) {
            kept = events_.end() - mostEvents / 2;
            completeFrom_ = kept->time;
        }
        events_.erase(events_.begin(), kept);
    }

    Verdict judge(const LateCycle& cycle, const HostCounters& earlier) const {
        if (!instance_)
            return judgeByCounters(cycle, counters_.describeSince(earlier, cycle.cpu));
        if (loopTask_ >= 0 && cpus_.contains(cycle.cpu) && cycle.from >= completeFrom_)
            if (const std::optional<Verdict> verdict = judgeByTrace(cycle, events_, loopTask_))
                return *verdict;
        Verdict verdict = judgeByCounters(cycle, "");
        verdict.text += "; the trace of this cycle is incomplete";
        return verdict;
    }

    void show(const Verdict& verdict, Nanos response) {
        trace_.verdict_.setText(verdict.text);
        trace_.cause_.set(static_cast<double>(verdict.cause));
        if (response > worstResponse_)
            trace_.worst_.setText(verdict.text);
        worstResponse_ = std::max(worstResponse_, response);
        log_.offer(verdict.text, response);
    }

    LoopTrace& trace_;
    mcore::CpuSet cpus_;
    std::optional<TraceInstance> instance_;
    /// The loop thread gets a copy. The last close waits for a lock that the kernel holds while anybody makes or
    /// removes an instance, so it must not be the loop's.
    KernelFile marker_;
    TraceEvents events_;
    Nanos completeFrom_ = noTime;
    int loopTask_ = -1;
    HostCounters counters_;
    VerdictLog log_;
    std::uint64_t lateCycles_ = 0;
    Nanos worstResponse_ = 0;
};

LoopTrace::LoopTrace(std::string loopName, PvTable& table)
    : loopName_(std::move(loopName)), table_(table), wanted_(table.addSetting("Trace", Spec::flag())),
      method_(table.add("Trace_RBV", Pv::Type::Int32)), why_(table.add("Trace:Why", Pv::Type::Text)),
      verdict_(table.add("Trace:Verdict", Pv::Type::Text)), worst_(table.add("Trace:Worst", Pv::Type::Text)),
      cause_(table.add("Trace:Cause", Pv::Type::Int32)), late_(table.add("Trace:Late", Pv::Type::Int64)) {
    wanted_.staysUnderWay = [this] { return wanted_.read().value.flag() != method_.read().value.flag(); };
    table.addTemplate("trace.template");
    table.addTemplate("text.template", {{"NAME", "Trace:Why"}, {"DESC", "Why tracefs is not in use"}});
    table.addTemplate("text.template", {{"NAME", "Trace:Verdict"}, {"DESC", "Why the last late cycle was late"}});
    table.addTemplate("text.template", {{"NAME", "Trace:Worst"}, {"DESC", "The worst verdict since Trace went on"}});
    showMethod(Method::Off, "");
    verdict_.setText("");
    worst_.setText("");
    cause_.set(0.0);
    late_.setCount(0);
}

LoopTrace::~LoopTrace() = default;

void LoopTrace::attach(Runner& runner) {
    runner_ = &runner;
    runner.program().addObserver(watch_);
    TraceInstance::removeAbandoned();
}

void LoopTrace::showMethod(Method method, const std::string& why) {
    why_.setText(why);
    method_.set(static_cast<double>(method));
}

/// The slow work of starting and ending a session is the thread's, so that the publisher does not wait for it.
void LoopTrace::update(pid_t loopThread, int loopCpu) {
    const bool isWanted = wanted_.read().value.flag();
    if (isWanted && !thread_)
        thread_ = std::make_unique<PeriodicThread>("trace-" + loopName_, epicsThreadPriorityLow, readPeriod, loopCpu,
                                                   [this, loopThread] { work(loopThread); });
    else if (!isWanted && thread_ && !isBusy_)
        stop();
}

void LoopTrace::work(pid_t loopThread) {
    if (!wanted_.read().value.flag()) {
        endSession();
        return;
    }
    isBusy_ = true;
    if (!session_)
        session_ = std::make_unique<Session>(*this, loopThread);
    session_->step();
}

void LoopTrace::endSession() {
    session_.reset();
    showMethod(Method::Off, "");
    isBusy_ = false;
}

void LoopTrace::stop() {
    thread_.reset();
    endSession();
}

} // namespace rtloop
