#include <algorithm>
#include <atomic>
#include <dlfcn.h>
#include <thread>
#include <vector>

#include <epicsEvent.h>
#include <epicsThread.h>
#include <initHooks.h>

#include <mcoreQueue.h>
#include <mcoreutils.h>

#include "Checks.h"

namespace {
thread_local unsigned locksAndAllocations = 0;
}

// These take the place of the C library's, for the whole program. A sanitizer needs that place itself.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool canCount = false;
#else
constexpr bool canCount = true;

extern "C" {
void* __libc_malloc(std::size_t); // NOLINT(bugprone-reserved-identifier)

void* malloc(std::size_t size) noexcept {
    ++locksAndAllocations;
    return __libc_malloc(size);
}

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
    static const auto real = reinterpret_cast<int (*)(pthread_mutex_t*)>(dlsym(RTLD_NEXT, "pthread_mutex_lock"));
    ++locksAndAllocations;
    return real(mutex);
}
}
#endif

namespace {

struct Job {
    Job() { callback.user = this; }

    epicsCallback callback{[](epicsCallback* self) { static_cast<Job*>(self->user)->run(); }, 0, nullptr, nullptr};
    std::atomic<unsigned> runs{0};
    unsigned order = 0;
    epicsEvent* waitsFor = nullptr;

private:
    void run() {
        static std::atomic<unsigned> clock{0};
        order = ++clock;
        ++runs;
        if (waitsFor)
            waitsFor->wait();
    }
};

template <typename Condition>
bool comesTrue(Condition condition) {
    for (int turn = 0; turn < 30000 && !condition(); ++turn)
        epicsThreadSleep(0.001);
    return condition();
}

mcoreQueueStatistics statsOf(mcoreQueueId queue) {
    mcoreQueueStatistics stats{};
    mcoreQueueGetStatistics(queue, &stats);
    return stats;
}

void holdsExactlyItsLengthInOrder() {
    for (const unsigned length : {1U, 2U, 5U}) {
        const mcoreQueueId queue = mcoreQueueCreate(("length" + std::to_string(length)).c_str(), length, 1, 1);
        static epicsEvent release;
        for (int lap = 1; lap <= 2; ++lap) {
            Job blocker;
            blocker.waitsFor = &release;
            mcoreQueueCallback(queue, &blocker.callback);
            comesTrue([&] { return blocker.runs == 1; });

            std::vector<Job> jobs(length + 2);
            unsigned accepted = 0;
            locksAndAllocations = 0;
            for (Job& job : jobs)
                accepted += mcoreQueueCallback(queue, &job.callback) == mcoreQueueOk ? 1 : 0;
            if (canCount)
                testOk(locksAndAllocations == 0, "submitting, to a full queue too, neither locks nor allocates");
            const mcoreQueueStatistics stats = statsOf(queue);
            testOk(accepted == length && stats.depth == length && stats.highWater == length &&
                       stats.dropped == 2ULL * lap,
                   "length %u takes %u requests, and has dropped %llu", length, accepted, stats.dropped);

            release.signal();
            testOk1(comesTrue([&] { return jobs[length - 1].runs == 1; }));
            const auto byOrder = [](const Job& a, const Job& b) { return a.order < b.order; };
            testOk1(std::is_sorted(jobs.begin(), jobs.begin() + length, byOrder) && jobs[length].runs == 0);
        }
    }
    locksAndAllocations = 0;
    mcoreQueueFind("length1");
    if (canCount)
        testOk(locksAndAllocations > 0, "the count does see a lock in the library");
}

void runsEachAcceptedRequestOnce() {
    constexpr std::size_t writerCount = 4;
    constexpr std::size_t each = 20000;
    const mcoreQueueId queue = mcoreQueueCreate("crowded", 7, 3, 1);
    std::vector<Job> jobs(writerCount * each);
    std::vector<unsigned> accepted(jobs.size());
    std::vector<std::thread> writers;
    writers.reserve(writerCount);
    for (std::size_t writer = 0; writer < writerCount; ++writer)
        writers.emplace_back([&, writer] {
            for (std::size_t index = writer; index < jobs.size(); index += writerCount) {
                accepted[index] = mcoreQueueCallback(queue, &jobs[index].callback) == mcoreQueueOk;
                if (index % 1000 < writerCount)
                    epicsThreadSleep(1e-4);
            }
        });
    for (std::thread& writer : writers)
        writer.join();

    const auto ranIfAccepted = [](const Job& job, unsigned wasAccepted) { return job.runs == wasAccepted; };
    testOk1(comesTrue([&] { return std::equal(jobs.begin(), jobs.end(), accepted.begin(), ranIfAccepted); }));
    const auto drops = static_cast<epicsUInt64>(std::count(accepted.begin(), accepted.end(), 0U));
    const mcoreQueueStatistics stats = statsOf(queue);
    testOk(stats.dropped == drops && stats.started == jobs.size() - drops && stats.started > 7 && stats.depth == 0,
           "%llu started, and %llu dropped", stats.started, stats.dropped);
}

void threadsWorkSideBySideUntilShutdown() {
    const mcoreQueueId queue = mcoreQueueCreate("pair", 4, 2, 1);
    epicsEvent release;
    Job blocker, other;
    blocker.waitsFor = &release;
    mcoreQueueCallback(queue, &blocker.callback);
    mcoreQueueCallback(queue, &other.callback);
    testOk(comesTrue([&] { return other.runs == 1; }), "one slow request does not hold up the next");
    release.signal();

    epicsCallback empty{};
    testOk1(mcoreQueueCallback(queue, &empty) == mcoreQueueBadArgument);
    initHookAnnounce(initHookAfterStopCallback);
    testOk1(mcoreQueueCallback(queue, &other.callback) == mcoreQueueStopped);
    testOk1(epicsThreadGetId("queue-pair-1") == nullptr);
}

} // namespace

MAIN(queueTest) {
    mcoreThreadRuleAdd("flooded", "OTHER", "*", "*", "^queue-");
    return rtloop::test::runAll(
        {holdsExactlyItsLengthInOrder, runsEachAcceptedRequestOnce, threadsWorkSideBySideUntilShutdown});
}
