// What a real-time thread needs of the whole process and host.
#pragma once

#include <string>

namespace mcore {

/// Touches the top of the calling thread's stack, which an unlocked process would fault in later.
void prefaultStack();

/// Whether the kernel stops a real-time thread that never sleeps (kernel.sched_rt_runtime_us).
bool realtimeIsThrottled();

/// What the kernel keeps its time by, such as "tsc". Empty if it does not say.
std::string clockSource();

/// Keeps every CPU out of deep idle states, through /dev/cpu_dma_latency, while it lives.
class IdleStateBlock {
public:
    IdleStateBlock();
    ~IdleStateBlock();
    IdleStateBlock(const IdleStateBlock&) = delete;
    IdleStateBlock& operator=(const IdleStateBlock&) = delete;

    /// 0 while the block holds, or the errno that prevented it.
    int error() const { return error_; }

private:
    int file_;
    int error_ = 0;
};

} // namespace mcore
