#pragma once

#include <rtloop/pv/Mutex.h>

#include "Histogram.h"
#include "Source.h"
#include "Thread.h"

namespace rtloop {

/// Takes sets of samples from one source, in the thread sample-<name>. It knows nothing of PVs.
class Sampler {
public:
    /// In the order of the states of the PV.
    enum class State { Idle, Sampling, Failed };

    /// All of it ends with the same sample.
    struct Results {
        std::array<Histogram, stageCount> stages;
        std::uint64_t sets = 0;
        std::uint64_t failed = 0;
        /// Samples whose events the trace did not show. They count in Total.
        std::uint64_t unresolved = 0;
        State state = State::Idle;
        std::string lastFailure;
    };

    /// Opens the source and the trace. Throws Error.
    Sampler(std::string name, const std::string& options);
    ~Sampler() { shutDown(); }

    void start();
    /// Ends the thread, closes the source and removes the trace's instance.
    void shutDown();

    /// These suit any thread. startOnce() throws Error during a set.
    void startOnce();
    void stopSet();
    void clear();
    void setSamples(int samples);
    void setPeriod(double seconds);
    void setPeriodic(bool periodic);
    void copyResults(Results& results) const;

    const SamplerOptions& options() const { return options_; }
    /// Empty while tracepoints are in use.
    const std::string& whyNotTraced() const { return whyNotTraced_; }
    /// What is missing, or an empty string.
    std::string whyNotRealtime() const;

private:
    void openTrace();
    void place();
    void run();
    /// Waits until a set is due, and returns its size: 0 at shutdown.
    int awaitSet();
    /// Returns whether it went well.
    bool takeSet(int samples);
    void noteFailure(const std::string& reason);

    template <typename Change>
    void tellThread(Change change) {
        const Lock lock(mutex_);
        change();
        changed_.signal();
    }

    std::string name_;
    SamplerOptions options_;
    std::unique_ptr<Source> source_;
    StageTrace trace_;
    std::string whyNotTraced_;

    mutable Mutex mutex_;
    Results results_;
    int samples_ = 0;
    Nanos period_ = 0;
    bool periodic_ = false;
    bool startWanted_ = false;
    bool stopWanted_ = false;
    bool exitWanted_ = false;
    pid_t threadId_ = 0;
    mcore::Placement wanted_;
    std::string lockFailure_;

    Nanos lastSetBegan_ = noTime;
    Nanos lastLogged_ = noTime;
    Event changed_;
    std::unique_ptr<Thread> thread_;
};

} // namespace rtloop
