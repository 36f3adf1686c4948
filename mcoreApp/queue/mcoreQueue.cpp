#include "mcoreQueue.h"

#include <cctype>
#include <cmath>
#include <map>
#include <memory>
#include <mutex>
#include <semaphore.h>

#include <epicsMutex.h>
#include <epicsStdio.h>
#include <epicsThread.h>
#include <epicsTime.h>
#include <initHooks.h>

#include "mcoreQueueNames.h"
#include "mcoreRing.h"
#include "mcoreText.h"

using namespace mcore;

struct mcoreQueue {
public:
    /// One of the two.
    struct Work {
        IOSCANPVT scan;
        epicsCallback* callback;
    };

    explicit mcoreQueue(unsigned length) : length_(length), ring_(length) { sem_init(&wakeUp_, 0, 0); }
    ~mcoreQueue() {
        stop();
        sem_destroy(&wakeUp_);
    }

    void start(const std::string& name, unsigned threads, unsigned priority) {
        epicsThreadOpts options = EPICS_THREAD_OPTS_INIT;
        options.priority = priority;
        options.stackSize = epicsThreadStackBig;
        options.joinable = 1;
        for (unsigned index = 0; index < threads; ++index) {
            const std::string threadName = "queue-" + name + (threads > 1 ? "-" + std::to_string(index) : "");
            const epicsThreadId thread = epicsThreadCreateOpt(
                threadName.c_str(), [](void* self) { static_cast<mcoreQueue*>(self)->serve(); }, this, &options);
            if (!thread)
                throw Refusal(threadName + " could not be started: check the limits on memory and processes");
            threads_.push_back(thread);
        }
    }

    /// Waits for the requests that are running, and abandons the others.
    void stop() {
        if (stopped_.exchange(true))
            return;
        sem_post(&wakeUp_);
        for (const epicsThreadId thread : threads_)
            epicsThreadMustJoin(thread);
    }

    mcoreQueueStatus submit(const Work& work) {
        if (stopped_)
            return mcoreQueueStopped;
        if (length_ == 0) {
            run(work, 0);
            return mcoreQueueOk;
        }
        const std::size_t depth = ring_.push({work, epicsMonotonicGet()});
        if (depth == 0) {
            ++dropped_;
            return mcoreQueueFull;
        }
        raiseTo(highWater_, depth);
        sem_post(&wakeUp_);
        return mcoreQueueOk;
    }

    mcoreQueueStatistics stats() const {
        const std::uint64_t started = started_;
        const double secondsPerNano = started == 0 ? NAN : 1e-9;
        return {length_,
                static_cast<unsigned>(threads_.size()),
                static_cast<unsigned>(ring_.depth()),
                static_cast<unsigned>(highWater_),
                started,
                dropped_,
                secondsPerNano * totalWait_ / started,
                secondsPerNano * longestWait_};
    }

    void reset() {
        highWater_ = ring_.depth();
        started_ = dropped_ = totalWait_ = longestWait_ = 0;
    }

private:
    using Count = std::atomic<std::uint64_t>;

    struct Request {
        Work work;
        epicsUInt64 submitted;
    };

    static void raiseTo(Count& most, std::uint64_t value) {
        for (std::uint64_t seen = most; seen < value && !most.compare_exchange_weak(seen, value);) {
        }
    }

    void serve() {
        while (!stopped_) {
            sem_wait(&wakeUp_);
            // A wake-up may find the oldest request half written. Its writer's wake-up must then serve for both.
            for (Request request{}; !stopped_ && ring_.pop(request); sem_trywait(&wakeUp_))
                run(request.work, epicsMonotonicGet() - request.submitted);
        }
        sem_post(&wakeUp_); // for the next thread to stop
    }

    void run(const Work& work, std::uint64_t waited) {
        totalWait_ += waited;
        raiseTo(longestWait_, waited);
        ++started_;
        if (work.callback)
            work.callback->callback(work.callback);
        for (int priority = priorityHigh; work.scan && priority >= priorityLow; --priority)
            scanIoImmediate(work.scan, priority);
    }

    const unsigned length_;
    std::atomic<bool> stopped_{false};
    sem_t wakeUp_{};
    std::vector<epicsThreadId> threads_;
    Count highWater_{0}, dropped_{0}, started_{0}, totalWait_{0}, longestWait_{0};
    Ring<Request> ring_;
};

namespace {

constexpr unsigned mostRequests = 1000000;
constexpr unsigned mostQueues = 64;
constexpr unsigned mostThreads = 64;
constexpr std::size_t longestName = 24;

using Queues = std::map<std::string, mcoreQueue*>;

struct Registry {
    epicsMutex mutex;
    Queues queues;
};

Registry& registry() {
    static Registry& instance = *new Registry;
    return instance;
}

Queues allQueues() {
    const std::lock_guard guard(registry().mutex);
    return registry().queues;
}

/// Where Base stops its own queues. The names become free, for a test that starts another IOC in the process.
void stopAtShutdown(initHookState state) {
    if (state != initHookAfterStopCallback)
        return;
    for (const auto& [name, queue] : allQueues()) {
        queue->stop();
        const std::lock_guard guard(registry().mutex);
        registry().queues.erase(name);
    }
}

void checkName(const std::string& name) {
    const auto fits = [](unsigned char c) { return std::isalnum(c) || c == '_'; };
    if (name.empty() || name.size() > longestName || !std::all_of(name.begin(), name.end(), fits))
        throw Refusal("\"" + name + "\" cannot name a queue. Accepted: 1 to " + std::to_string(longestName) +
                      " letters, digits and underscores.");
    if (name == "cbLow" || name == "cbMedium" || name == "cbHigh")
        throw Refusal(name + " is one of Base's shared queues: choose another name");
    if (registry().queues.count(name) != 0)
        throw Refusal("there is a queue \"" + name + "\" already");
}

void checkRange(const char* what, unsigned value, unsigned lowest, unsigned highest) {
    if (value < lowest || value > highest)
        throw Refusal(std::string(what) + " is " + std::to_string(value) + ". Accepted: " + std::to_string(lowest) +
                      " to " + std::to_string(highest) + ".");
}

} // namespace

std::vector<std::string> mcore::queueNames() {
    std::vector<std::string> names;
    for (const auto& [name, queue] : allQueues())
        names.push_back(name);
    return names;
}

mcoreQueueId mcore::requireQueue(const std::string& name) {
    if (const mcoreQueueId queue = mcoreQueueFind(name.c_str()))
        return queue;
    throw Refusal("there is no queue \"" + name + "\" from mcoreQueueCreate. " + suggestion(name, queueNames()));
}

mcoreQueueId mcoreQueueCreate(const char* name, unsigned length, unsigned threads, unsigned priority) {
    mcoreQueueId created = nullptr;
    reportingFailure(__func__, [&] {
        const std::lock_guard guard(registry().mutex);
        checkName(textOf(name));
        checkRange("the number of queues", registry().queues.size() + 1, 1, mostQueues);
        checkRange("the length", length, 0, mostRequests);
        checkRange("the number of threads", threads, length == 0 ? 0 : 1, mostThreads);
        checkRange("the priority", priority, epicsThreadPriorityMin, epicsThreadPriorityMax);
        auto queue = std::make_unique<mcoreQueue>(length);
        queue->start(name, length == 0 ? 0 : threads, priority);
        if (registry().queues.empty())
            initHookRegister(stopAtShutdown);
        created = registry().queues[name] = queue.release();
    });
    return created;
}

mcoreQueueId mcoreQueueFind(const char* name) {
    const std::lock_guard guard(registry().mutex);
    const auto entry = registry().queues.find(textOf(name));
    return entry == registry().queues.end() ? nullptr : entry->second;
}

mcoreQueueStatus mcoreQueueScan(mcoreQueueId queue, IOSCANPVT scan) {
    return queue && scan ? queue->submit({scan, nullptr}) : mcoreQueueBadArgument;
}

mcoreQueueStatus mcoreQueueCallback(mcoreQueueId queue, epicsCallback* callback) {
    return queue && callback && callback->callback ? queue->submit({nullptr, callback}) : mcoreQueueBadArgument;
}

mcoreQueueStatus mcoreQueueGetStatistics(mcoreQueueId queue, mcoreQueueStatistics* stats) {
    if (!queue || !stats)
        return mcoreQueueBadArgument;
    *stats = queue->stats();
    return mcoreQueueOk;
}

void mcoreQueueReset(mcoreQueueId queue) {
    if (queue)
        queue->reset();
}

long mcoreQueueShow(const char* name) {
    return reportingFailure(__func__, [wanted = textOf(name)] {
        const Queues queues = allQueues();
        if (!wanted.empty())
            requireQueue(wanted);
        if (queues.empty()) {
            epicsStdoutPrintf("No queues defined.\n");
            return;
        }
        epicsStdoutPrintf("%16s %7s %7s %7s %9s %12s %9s %9s %9s\n", "NAME", "LENGTH", "THREADS", "DEPTH", "HIGHWATER",
                          "STARTED", "DROPPED", "MEAN_us", "MAX_us");
        for (const auto& [each, queue] : queues)
            if (const mcoreQueueStatistics stats = queue->stats(); wanted.empty() || each == wanted)
                epicsStdoutPrintf("%16s %7u %7u %7u %9u %12llu %9llu %9.1f %9.1f\n", each.c_str(), stats.length,
                                  stats.threads, stats.depth, stats.highWater, stats.started, stats.dropped,
                                  stats.meanLatency * 1e6, stats.maxLatency * 1e6);
    });
}
