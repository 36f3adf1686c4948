#include "mcoreHost.h"

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace mcore {
namespace {

constexpr std::uint64_t kilobyte = 1024;
constexpr std::uint64_t megabyte = 1024 * kilobyte;

struct ProcessStatus {
    std::uint64_t mappedBytes = 0;
    std::uint64_t lockedBytes = 0;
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
        else if (key == "VmLck")
            status.lockedBytes = value(10) * kilobyte;
        else if (key == "CapEff")
            status.mayLockAnything = ((value(16) >> CAP_IPC_LOCK) & 1) != 0;
    }
    return status;
}

long readNumber(const char* path, long otherwise) {
    long number = 0;
    return std::ifstream(path) >> number ? number : otherwise;
}

} // namespace

std::string lockMemory() {
    // Once future memory is locked, whatever passes the limit fails, such as the thread for a new CA client.
    constexpr std::uint64_t roomToGrow = 256 * megabyte;
    const ProcessStatus status = readProcessStatus();
    const std::uint64_t needed = status.mappedBytes + roomToGrow;
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (!status.mayLockAnything && limit.rlim_cur != RLIM_INFINITY && limit.rlim_cur < needed)
        return "the memlock limit is " + std::to_string(limit.rlim_cur / megabyte) + " MB, and " +
               std::to_string(needed / megabyte) + " MB are needed";
    return mlockall(MCL_CURRENT | MCL_FUTURE) == 0 ? "" : std::string("mlockall: ") + std::strerror(errno);
}

bool memoryIsLocked() {
    // A few mappings, such as the vDSO, never count as locked.
    const ProcessStatus status = readProcessStatus();
    return status.lockedBytes > status.mappedBytes / 2;
}

void prefaultStack() {
    volatile char stack[128 * kilobyte];
    for (std::size_t offset = 0; offset < sizeof stack; offset += kilobyte)
        stack[offset] = 0;
}

bool realtimeIsThrottled() {
    const long runtime = readNumber("/proc/sys/kernel/sched_rt_runtime_us", -1);
    return runtime >= 0 && runtime < readNumber("/proc/sys/kernel/sched_rt_period_us", 0);
}

std::string clockSource() {
    std::string name;
    std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> name;
    return name;
}

IdleStateBlock::IdleStateBlock() : file_(open("/dev/cpu_dma_latency", O_WRONLY | O_CLOEXEC)) {
    const std::int32_t microseconds = 0;
    if (file_ < 0 || write(file_, &microseconds, sizeof microseconds) < 0)
        error_ = errno;
}

IdleStateBlock::~IdleStateBlock() {
    if (file_ >= 0)
        close(file_);
}

} // namespace mcore
