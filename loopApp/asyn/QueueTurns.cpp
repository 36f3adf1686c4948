#include "QueueTurns.h"

#include <algorithm>

namespace rtloop {
namespace {

/// Base has no way to wait for room in a queue.
constexpr Nanos pollPeriod = 2 * millisecond;

std::atomic<std::size_t> portCount{0};

struct QueueStatus {
    std::size_t size = 0;
    std::size_t room = 0;
    /// Of all three queues, since a site's record may have a higher PRIO.
    int overflows = 0;
};

QueueStatus queueStatus() {
    callbackQueueStats statistics{};
    callbackQueueStatus(0, &statistics);
    QueueStatus status;
    status.size = statistics.size;
    status.room = std::max(statistics.size - statistics.numUsed[priorityLow], 0);
    for (const int count : statistics.numOverflow)
        status.overflows += count;
    return status;
}

} // namespace

QueueTurns::QueueTurns() {
    ++portCount;
    callbackSetPriority(priorityLow, &marker_);
    callbackSetUser(this, &marker_);
    marker_.callback = [](epicsCallback* marker) {
        auto& turns = *static_cast<QueueTurns*>(marker->user);
        turns.state_ = Marker::Reached;
        turns.reached_.signal();
    };
}

std::size_t QueueTurns::batchSize() {
    // However large the queue, other drivers' requests wait behind no more than this.
    constexpr std::size_t longest = 200;
    return std::clamp<std::size_t>(queueStatus().size / 4 / portCount, 1, longest);
}

bool QueueTurns::awaitBatch(Nanos deadline) {
    for (;;) {
        if (state_ == Marker::ToBeQueued && queueStatus().room > 0) {
            state_ = Marker::Queued;
            if (callbackRequest(&marker_) != 0)
                state_ = Marker::ToBeQueued;
        }
        const Nanos left = deadline - MonotonicClock::now();
        if (state_ == Marker::Reached || left <= 0)
            return state_ == Marker::Reached;
        reached_.wait(state_ == Marker::ToBeQueued ? std::min(left, pollPeriod) : left);
    }
}

bool QueueTurns::beginBatch(Nanos deadline) {
    for (Nanos now = MonotonicClock::now(); now < deadline; now = MonotonicClock::now()) {
        if (const QueueStatus status = queueStatus(); status.room >= status.size / 2) {
            overflows_ = status.overflows;
            return true;
        }
        MonotonicClock::sleepUntil(now + pollPeriod);
    }
    return false;
}

bool QueueTurns::endBatch() {
    state_ = Marker::ToBeQueued;
    return queueStatus().overflows == overflows_;
}

} // namespace rtloop
