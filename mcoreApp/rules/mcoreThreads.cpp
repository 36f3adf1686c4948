#include "mcoreThreads.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <dirent.h>
#include <fstream>
#include <functional>
#include <memory>
#include <sys/syscall.h>
#include <unistd.h>

#include "mcoreText.h"

namespace mcore {
namespace {

/// Base holds its list's lock meanwhile, so that no id goes stale.
void forEachEpicsThread(const std::function<void(epicsThreadId)>& visit) {
    static thread_local const std::function<void(epicsThreadId)>* visitor = nullptr;
    visitor = &visit;
    epicsThreadMap([](epicsThreadId id) { (*visitor)(id); });
    visitor = nullptr;
}

ThreadInfo describe(epicsThreadId id, pid_t lwp) {
    char name[256];
    epicsThreadGetName(id, name, sizeof name);
    return {name,
            id,
            lwp,
            static_cast<int>(epicsThreadGetPriority(id)),
            epicsThreadIsSuspended(id) != 0,
            readPlacement(lwp).value_or(Placement{})};
}

int epicsPriorityFor(int osPriority) {
    int priority = epicsThreadPriorityMin;
    while (osPriority > 0 && priority < epicsThreadPriorityMax && osPriorityFor(priority) < osPriority)
        ++priority;
    return priority;
}

} // namespace

bool threadExists(pid_t lwp) {
    return lwp > 0 && syscall(SYS_tgkill, getpid(), lwp, 0) == 0;
}

ThreadInfo callingThread() {
    return describe(epicsThreadGetIdSelf(), currentThread());
}

std::vector<ThreadInfo> epicsThreads() {
    std::vector<ThreadInfo> threads;
    // Base has no function for the LWP ID. It is the one member of its structure that is read, and none is written.
    forEachEpicsThread([&](epicsThreadId id) {
        if (threadExists(id->lwpId))
            threads.push_back(describe(id, id->lwpId));
    });
    return threads;
}

std::vector<ThreadInfo> allThreads() {
    std::vector<ThreadInfo> threads = epicsThreads();
    const std::string folder = "/proc/self/task/";
    const std::unique_ptr<DIR, int (*)(DIR*)> tasks(opendir(folder.c_str()), closedir);
    if (!tasks)
        throw Refusal("cannot list the threads: /proc is not mounted");
    while (const dirent* task = readdir(tasks.get())) {
        ThreadInfo thread;
        thread.lwp = static_cast<pid_t>(wholeNumber(task->d_name).value_or(0));
        const auto isSame = [&](const ThreadInfo& known) { return known.lwp == thread.lwp; };
        const auto placement = readPlacement(thread.lwp);
        if (thread.lwp == 0 || !placement || std::any_of(threads.begin(), threads.end(), isSame))
            continue;
        std::getline(std::ifstream(folder + task->d_name + "/comm"), thread.name);
        thread.placement = *placement;
        thread.priority = epicsPriorityFor(placement->osPriority);
        threads.push_back(thread);
    }
    return threads;
}

std::vector<ThreadInfo> findThreads(const std::string& wanted) {
    char* end = nullptr;
    const std::uintptr_t number = std::strtoull(wanted.c_str(), &end, 0);
    const bool isNumber = *end == '\0' && number != 0;
    std::vector<ThreadInfo> found;
    std::vector<std::string> known;
    for (const ThreadInfo& thread : allThreads()) {
        const bool hasNumber =
            number == reinterpret_cast<std::uintptr_t>(thread.id) || number == static_cast<std::uintptr_t>(thread.lwp);
        if (thread.name == wanted || (isNumber && hasNumber))
            found.push_back(thread);
        known.push_back(thread.name);
    }
    if (found.empty())
        throw Refusal("this IOC has no thread \"" + wanted + "\". " + suggestion(wanted, known) +
                      " An EPICS ID or LWP ID from \"mcoreThreadShowAll 1\" serves too.");
    return found;
}

void tellBase(const ThreadInfo& thread, int priority) {
    // Base refuses this for the main thread. The CA server puts a client's threads back to the priority that the
    // client asks for if it sees another, so it is not shown one.
    if (!thread.id || thread.name == "_main_" || thread.name == "CAS-client" || thread.name == "CAS-event")
        return;
    forEachEpicsThread([&](epicsThreadId id) {
        if (id == thread.id && id->lwpId == thread.lwp)
            epicsThreadSetPriority(id, priority);
    });
}

} // namespace mcore
