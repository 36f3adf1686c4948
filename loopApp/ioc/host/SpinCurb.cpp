#include "SpinCurb.h"

namespace rtloop {

void SpinCurb::update(const Thread& thread, bool mayHang, Nanos now) {
    constexpr Nanos observation = 100 * millisecond;
    const pid_t id = thread.kernelId();
    if (!mayHang || id == 0) {
        // Unless somebody has placed it anew meanwhile.
        if (const auto present = before_ ? mcore::readPlacement(id) : std::nullopt;
            before_ && present && present->policy == SCHED_OTHER)
            mcore::setScheduling(id, before_->policy, before_->osPriority);
        before_.reset();
        suspectedAt_ = noTime;
        return;
    }
    if (before_ || (suspectedAt_ != noTime && now - suspectedAt_ < observation))
        return;
    const Nanos cpuTime = thread.cpuTime();
    if (suspectedAt_ != noTime && cpuTime - cpuTimeThen_ > (now - suspectedAt_) / 2) {
        before_ = mcore::readPlacement(id);
        if (before_ && before_->osPriority > 0)
            mcore::setScheduling(id, SCHED_OTHER, 0);
    }
    suspectedAt_ = now;
    cpuTimeThen_ = cpuTime;
}

} // namespace rtloop
