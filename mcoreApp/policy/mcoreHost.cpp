#include "mcoreHost.h"

#include <cerrno>
#include <cstdint>
#include <fcntl.h>
#include <fstream>
#include <unistd.h>

namespace mcore {
namespace {

long readNumber(const char* path, long otherwise) {
    long number = 0;
    return std::ifstream(path) >> number ? number : otherwise;
}

} // namespace

void prefaultStack() {
    constexpr std::size_t kilobyte = 1024;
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
