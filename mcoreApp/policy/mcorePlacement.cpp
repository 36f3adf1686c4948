#include "mcorePlacement.h"

#include <cerrno>
#include <pthread.h>
#include <sys/syscall.h>
#include <system_error>
#include <unistd.h>

namespace mcore {
namespace {

CpuSet affinityOf(pid_t thread) {
    cpu_set_t cpus;
    return sched_getaffinity(thread, sizeof cpus, &cpus) == 0 ? CpuSet(cpus) : CpuSet();
}

/// Not a std::thread, whose stack of 8 MB the C library would keep for reuse, and mlockall would then lock.
void runInSmallThread(void* (*body)(void*), void* argument) {
    constexpr std::size_t stackSize = std::size_t{256} * 1024;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stackSize);
    pthread_t thread{};
    const int error = pthread_create(&thread, &attributes, body, argument);
    pthread_attr_destroy(&attributes);
    if (error != 0)
        throw std::system_error(error, std::generic_category(), "a thread could not be started");
    pthread_join(thread, nullptr);
}

/// Limits, capabilities and cgroups all have a say, so a scratch thread tries what is allowed.
template <typename Probe>
auto inScratchThread(Probe probe) {
    decltype(probe()) result{};
    auto task = [&] { result = probe(); };
    runInSmallThread(
        [](void* self) -> void* {
            (*static_cast<decltype(task)*>(self))();
            return nullptr;
        },
        &task);
    return result;
}

int highestAllowedPriority() {
    const int highest = sched_get_priority_max(SCHED_FIFO);
    for (int priority = highest; priority >= sched_get_priority_min(SCHED_FIFO); --priority)
        if (setScheduling(0, SCHED_FIFO, priority) == 0)
            return priority;
    return highest;
}

// Taken at load, before a rule can move the main thread.
const CpuSet cpusAtLoad = affinityOf(getpid());

} // namespace

pid_t currentThread() {
    return static_cast<pid_t>(syscall(SYS_gettid));
}

std::optional<Placement> readPlacement(pid_t thread) {
    sched_param parameters{};
    const int policy = sched_getscheduler(thread);
    const CpuSet cpus = affinityOf(thread);
    if (policy < 0 || sched_getparam(thread, &parameters) != 0 || cpus.empty())
        return std::nullopt;
    return Placement{policy & ~SCHED_RESET_ON_FORK, parameters.sched_priority, cpus};
}

int setScheduling(pid_t thread, int policy, int osPriority) {
    sched_param parameters{};
    parameters.sched_priority = osPriority;
    return sched_setscheduler(thread, policy, &parameters) == 0 ? 0 : errno;
}

int setAffinity(pid_t thread, const CpuSet& cpus) {
    return sched_setaffinity(thread, sizeof(cpu_set_t), &cpus.native()) == 0 ? 0 : errno;
}

int osPriorityFor(unsigned epicsPriority) {
    static const int highest = inScratchThread(highestAllowedPriority);
    const int lowest = sched_get_priority_min(SCHED_FIFO);
    return static_cast<int>(epicsPriority * ((highest - lowest) / 100.0) + lowest);
}

const char* policyName(int policy) {
    switch (policy) {
    case SCHED_OTHER:
        return "OTHER";
    case SCHED_FIFO:
        return "FIFO";
    case SCHED_RR:
        return "RR";
    case SCHED_BATCH:
        return "BATCH";
    case SCHED_IDLE:
        return "IDLE";
    default:
        return "?";
    }
}

const CpuSet& usableCpus() {
    static const CpuSet usable = inScratchThread([] {
        CpuSet everything;
        for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
            everything.add(cpu);
        setAffinity(0, everything);
        return affinityOf(0);
    });
    return usable;
}

const CpuSet& startingCpus() {
    return cpusAtLoad;
}

} // namespace mcore
