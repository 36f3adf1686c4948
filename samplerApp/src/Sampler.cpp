#include "Sampler.h"

#include <sys/prctl.h>

#include <mcoreHost.h>
#include <mcoreMemory.h>

#include <rtloop/engine/LoopOptions.h>
#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

#include "Command.h"

namespace rtloop {
namespace {

constexpr int failuresThatEndASet = 3;
constexpr Nanos betweenLogLines = 60 * second;

/// Such CPUs hand their timers to others.
bool hostHasTicklessCpus() {
    return readKernelFile("/sys/devices/system/cpu/nohz_full").find_first_of("0123456789") != std::string::npos;
}

} // namespace

Sampler::Sampler(std::string name, const std::string& options) : name_(std::move(name)) {
    Options given(options);
    options_ = SamplerOptions::read(given);
    source_ = makeSource(name_, options_, given);
    openTrace();
    setSamples(options_.samples);
    setPeriod(options_.period);
    setPeriodic(options_.periodic);
}

void Sampler::openTrace() {
    using TraceNeed = SamplerOptions::TraceNeed;
    try {
        if (options_.trace == TraceNeed::Off)
            throw Error("the sampler was created with trace=off");
        if (!source_->usesTrace())
            throw Error("the source " + options_.source + " times its own stages");
        const bool onOneCpu = options_.cpu >= 0 && !source_->interruptsElsewhere() && !hostHasTicklessCpus();
        trace_.open(name_, onOneCpu ? mcore::CpuSet::of(options_.cpu) : mcore::usableCpus());
    } catch (const Error& error) {
        whyNotTraced_ = error.what();
        if (options_.trace == TraceNeed::Required)
            throw Error("trace=required, and " + whyNotTraced_);
        if (options_.trace == TraceNeed::Preferred && source_->usesTrace())
            printMessage("sampler " + name_ + ": WARNING: the kernel's stages will be INVALID, since " + whyNotTraced_ +
                         ".");
    }
}

void Sampler::start() {
    thread_ = std::make_unique<Thread>("sample-" + name_, options_.priority.value_or(LoopOptions::defaultPriority),
                                       [this] { run(); });
}

void Sampler::shutDown() {
    tellThread([&] { exitWanted_ = true; });
    thread_.reset();
    source_.reset();
    trace_.close();
}

void Sampler::startOnce() {
    tellThread([&] {
        if (exitWanted_)
            throw Error("the sampler has stopped for good: " + results_.lastFailure);
        if (results_.state == State::Sampling)
            throw Error("a set is under way: wait for it, or press Stop");
        results_.state = State::Sampling;
        startWanted_ = true;
        stopWanted_ = false;
    });
}

void Sampler::stopSet() {
    tellThread([&] { stopWanted_ = true; });
}

void Sampler::clear() {
    const Lock lock(mutex_);
    for (Histogram& stage : results_.stages)
        stage.clear();
    results_.sets = results_.failed = results_.unresolved = 0;
    if (exitWanted_)
        return;
    results_.lastFailure.clear();
    if (results_.state == State::Failed)
        results_.state = State::Idle;
}

void Sampler::setSamples(int samples) {
    tellThread([&] { samples_ = samples; });
}

void Sampler::setPeriod(double seconds) {
    tellThread([&] { period_ = toNanos(seconds); });
}

void Sampler::setPeriodic(bool periodic) {
    tellThread([&] { periodic_ = periodic; });
}

void Sampler::copyResults(Results& results) const {
    const Lock lock(mutex_);
    results = results_;
}

/// Thread rules have placed it, and the options that were given override them.
void Sampler::place() {
    mcore::Placement wanted = mcore::readPlacement(0).value_or(mcore::Placement{});
    if (options_.cpu >= 0)
        mcore::setAffinity(0, wanted.cpus = mcore::CpuSet::of(options_.cpu));
    if (options_.priority)
        mcore::setScheduling(0, wanted.policy = SCHED_FIFO,
                             wanted.osPriority = mcore::osPriorityFor(*options_.priority));
    prctl(PR_SET_TIMERSLACK, 1);
    const std::string lockFailure = mcore::lockMemory();
    mcore::prefaultStack();
    const Lock lock(mutex_);
    threadId_ = mcore::currentThread();
    wanted_ = wanted;
    lockFailure_ = lockFailure;
}

std::string Sampler::whyNotRealtime() const {
    const Lock lock(mutex_);
    const auto actual = threadId_ ? mcore::readPlacement(threadId_) : std::nullopt;
    if (!actual)
        return "the thread is not running";
    std::vector<std::string> reasons;
    if (actual->policy != SCHED_FIFO)
        reasons.push_back(std::string("the thread is SCHED_") + mcore::policyName(actual->policy) + ", not SCHED_FIFO");
    else if (actual->osPriority < wanted_.osPriority)
        reasons.push_back("the thread was demoted to priority " + std::to_string(actual->osPriority));
    if (options_.cpu >= 0 && actual->cpus != wanted_.cpus)
        reasons.push_back("the thread was moved to CPU " + actual->cpus.text());
    if (!lockFailure_.empty())
        reasons.push_back("memory is not locked: " + lockFailure_);
    return joined(reasons, "; ");
}

void Sampler::run() {
    try {
        place();
        source_->start(mcore::readPlacement(0).value_or(mcore::Placement{}), trace_);
        while (const int samples = awaitSet()) {
            const bool wentWell = takeSet(samples);
            const Lock lock(mutex_);
            results_.state = wentWell ? State::Idle : State::Failed;
            ++results_.sets;
        }
    } catch (const std::exception& error) {
        noteFailure(error.what());
        const Lock lock(mutex_);
        results_.state = State::Failed;
        exitWanted_ = true;
    }
}

int Sampler::awaitSet() {
    for (;;) {
        Nanos pause = 3600 * second;
        {
            const Lock lock(mutex_);
            const Nanos now = MonotonicClock::now();
            if (periodic_)
                pause = lastSetBegan_ == noTime ? 0 : lastSetBegan_ + period_ - now;
            if (exitWanted_)
                return 0;
            if (startWanted_ || pause <= 0) {
                // A Stop since StartOnce still counts.
                stopWanted_ = std::exchange(startWanted_, false) && stopWanted_;
                results_.state = State::Sampling;
                lastSetBegan_ = now;
                return samples_;
            }
        }
        changed_.wait(pause);
    }
}

bool Sampler::takeSet(int samples) {
    std::optional<mcore::IdleStateBlock> idleStateBlock;
    if (options_.blockIdleStates)
        idleStateBlock.emplace();
    trace_.record(true);
    const Nanos interval = options_.interval;
    int failuresInARow = 0;
    for (Nanos due = MonotonicClock::now(); samples > 0 && failuresInARow < failuresThatEndASet; --samples) {
        // The next time on the grid that leaves room to fall asleep. So a slow source never takes the whole CPU.
        due += (std::max<Nanos>(MonotonicClock::now() + interval / 4 - due, 0) / interval + 1) * interval;
        try {
            rtloopSample sample = source_->take(due, trace_);
            completeSample(sample);
            const std::array<Nanos, stageCount> stages = stagesOf(sample);
            const Lock lock(mutex_);
            for (std::size_t stage = 0; stage < stageCount; ++stage)
                if (stages[stage] >= 0)
                    results_.stages[stage].record(stages[stage]);
            results_.unresolved += trace_.isOpen() && sample.topToBottom == RTLOOP_STAGE_UNSEEN ? 1 : 0;
            failuresInARow = 0;
        } catch (const std::exception& error) {
            noteFailure(error.what());
            ++failuresInARow;
        }
        const Lock lock(mutex_);
        if (stopWanted_ || exitWanted_)
            break;
    }
    trace_.record(false);
    return failuresInARow == 0;
}

void Sampler::noteFailure(const std::string& reason) {
    if (const Nanos now = MonotonicClock::now(); lastLogged_ == noTime || now - lastLogged_ > betweenLogLines) {
        lastLogged_ = now;
        printMessage("sampler " + name_ + ": ERROR: " + reason);
    }
    const Lock lock(mutex_);
    ++results_.failed;
    results_.lastFailure = reason;
}

} // namespace rtloop
