#include "Tenure.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rtloop/rt/Clock.h>

namespace rtloop {

void Tenure::prepare() noexcept {
    syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

void Tenure::fenceEveryThread() noexcept {
    // Before Linux 4.14, or in a sandbox, time does the same: no processor keeps a store to itself for a millisecond.
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
        MonotonicClock::sleepUntil(MonotonicClock::now() + millisecond);
}

} // namespace rtloop
