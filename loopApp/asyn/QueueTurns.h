#pragma once

#include <atomic>

#include <callback.h>

#include "Event.h"

namespace rtloop {

/// A port's turns at Base's callback queue cbLow. asyn puts a scan there for each record, and the queue drops what
/// does not fit. So a port queues one batch at a time, and the next when the queue has worked through it. Only the
/// port's publisher ever waits. It must live as long as the process, since the queue may point at it.
class QueueTurns {
public:
    QueueTurns();

    /// The most scans in a batch. All ports together take a quarter of the queue.
    static std::size_t batchSize();

    /// Whether the last batch has been processed by `deadline`.
    bool awaitBatch(Nanos deadline);
    /// Whether the queue has room for a batch by `deadline`. Other drivers may have filled it.
    bool beginBatch(Nanos deadline);
    /// Returns false if the queue has overflowed since beginBatch(), so that any of the scans may be lost.
    bool endBatch();

private:
    enum class Marker { Reached, ToBeQueued, Queued };

    epicsCallback marker_{};
    std::atomic<Marker> state_{Marker::Reached};
    Event reached_;
    int overflows_ = 0;
};

} // namespace rtloop
