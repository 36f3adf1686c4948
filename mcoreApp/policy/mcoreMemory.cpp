#include "mcoreMemory.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <linux/capability.h>
#include <malloc.h>
#include <pthread.h>
#include <set>
#include <string_view>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <epicsGuard.h>
#include <epicsMutex.h>
#include <epicsThread.h>

#include "mcoreExpectedMemory.h"

namespace mcore {
namespace {

constexpr std::uint64_t kilobyte = 1024;
constexpr std::uint64_t megabyte = 1024 * kilobyte;

#ifdef M_ARENA_MAX
// glibc reserves 64 MB for each of up to eight malloc arenas a core, and all of that counts as locked. It settles on
// their number once threads allocate, which is long before anything locks memory.
[[gnu::constructor]] void useOneMallocArena() {
    mallopt(M_ARENA_MAX, 1);
}
#endif

struct ProcessStatus {
    std::uint64_t mappedBytes = 0;
    bool mayLockAnything = false;
};

ProcessStatus readProcessStatus() {
    ProcessStatus status;
    std::ifstream file("/proc/self/status");
    for (std::string line; std::getline(file, line);) {
        const std::string key = line.substr(0, line.find(':'));
        const auto value = [&](int base) { return std::stoull(line.substr(key.size() + 1), nullptr, base); };
        if (key == "VmSize")
            status.mappedBytes = value(10) * kilobyte;
        else if (key == "CapEff")
            status.mayLockAnything = ((value(16) >> CAP_IPC_LOCK) & 1) != 0;
    }
    return status;
}

std::string whyLimitIsTooLow() {
    // Once future memory is locked, whatever passes the limit fails, such as the buffers for a new CA client.
    constexpr std::uint64_t roomToGrow = 256 * megabyte;
    const ProcessStatus status = readProcessStatus();
    const std::uint64_t needed = status.mappedBytes + ExpectedMemory::total() + roomToGrow;
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (status.mayLockAnything || limit.rlim_cur == RLIM_INFINITY || limit.rlim_cur >= needed)
        return "";
    return "the memlock limit is " + std::to_string(limit.rlim_cur / megabyte) + " MB, and " +
           std::to_string((needed + megabyte - 1) / megabyte) + " MB are needed";
}

char* pageOf(char* address) {
    return address - reinterpret_cast<std::uintptr_t>(address) % sysconf(_SC_PAGESIZE);
}

class ClientStack;

struct Locking {
    epicsMutex mutex;
    std::set<const ClientStack*> clientStacks;
    bool hasLocked = false;
};

Locking& locking = *new Locking;

/// Keeps the calling thread's stack unlocked until the thread ends.
class ClientStack {
public:
    ClientStack() {
        pthread_attr_t attributes;
        if (pthread_getattr_np(pthread_self(), &attributes) != 0)
            return;
        pthread_attr_getstack(&attributes, &bottom_, &bytes_);
        pthread_attr_destroy(&attributes);
        const epicsGuard<epicsMutex> guard(locking.mutex);
        locking.clientStacks.insert(this);
        unlock();
        // Locking has filled it with pages. The margin is for the frames of this call.
        char* const inUse = pageOf(static_cast<char*>(__builtin_frame_address(0)) - 16 * kilobyte);
        if (inUse > bottom_)
            madvise(bottom_, inUse - static_cast<char*>(bottom_), MADV_DONTNEED);
    }

    ~ClientStack() {
        const epicsGuard<epicsMutex> guard(locking.mutex);
        locking.clientStacks.erase(this);
        // The C library keeps up to 40 MB of stacks for later threads, and one of those may be a real-time thread.
        if (memoryIsLocked())
            mlock(bottom_, bytes_);
    }

    ClientStack(const ClientStack&) = delete;
    ClientStack& operator=(const ClientStack&) = delete;

    void unlock() const { munlock(bottom_, bytes_); }

private:
    void* bottom_ = nullptr;
    std::size_t bytes_ = 0;
};

/// The CA server and pvAccess each start two threads for a connection, with megabytes of stack.
bool servesOneClient(std::string_view thread) {
    constexpr std::string_view names[] = {"CAS-client", "CAS-event", "TCP-rx", "TCP-tx"};
    return std::find(std::begin(names), std::end(names), thread) != std::end(names);
}

} // namespace

std::string lockMemory() {
    const epicsGuard<epicsMutex> guard(locking.mutex);
    if (locking.hasLocked && memoryIsLocked())
        return "";
    if (std::string cause = whyLimitIsTooLow(); !cause.empty())
        return cause;
    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
        return std::string("mlockall: ") + std::strerror(errno);
    for (const ClientStack* stack : locking.clientStacks)
        stack->unlock();
    locking.hasLocked = true;
    return "";
}

bool memoryIsLocked() {
    // The share of VmLck in VmSize would fall with each client. MS_INVALIDATE does nothing but refuse a locked page.
    static char witness;
    return msync(pageOf(&witness), 1, MS_ASYNC | MS_INVALIDATE) != 0 && errno == EBUSY;
}

void keepClientStacksUnlocked() {
    epicsThreadHookAdd([](epicsThreadId) {
        if (!servesOneClient(epicsThreadGetNameSelf()))
            return;
        try {
            thread_local const ClientStack stack;
        } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): the stack then just stays locked
        }
    });
}

} // namespace mcore
