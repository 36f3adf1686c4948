#pragma once

#include <mutex>
#include <optional>

#include "NrmLink.h"
#include "NrmMaster.h"
#include "NrmPacer.h"

namespace rtloop::nrm {

/// The protocol on a real interface and clock. Its owner supplies the threads.
class Station {
public:
    /// Throws Error. It sends nothing until run().
    explicit Station(Settings settings);

    Protocol& protocol() noexcept { return *protocol_; }

    /// The station's thread. After stop() it goes on for a moment, so that the last writes get out.
    void run() noexcept;
    void stop() noexcept { stopping_ = true; }

    /// Any thread: waits until `counters.ticks` is no longer `seen`, or for `timeout` at most.
    void awaitTick(std::uint64_t seen, Nanos timeout) noexcept;

    /// One ordinary thread calls it several times a second, for what may block: the shot file and the interface.
    /// It holds up none of the other functions.
    void maintain();

    // These are for one ordinary thread at a time.

    std::string problems();
    /// Every round trip since the start, or since the caller cleared it.
    Histogram& roundTrips();

private:
    void runMaster() noexcept;
    void runSlave() noexcept;
    unsigned takeAnswers(unsigned most) noexcept;
    void pace(Nanos now) noexcept;
    void send(std::size_t size, const Link::Address& to) noexcept;
    void announceTick() noexcept;
    bool isFinished(Nanos now) noexcept;

    Link link_;
    std::optional<ShotFile> shotFile_;
    std::unique_ptr<Protocol> protocol_;
    Master* master_ = nullptr;
    std::vector<std::uint8_t> outgoing_;
    Pacer pacer_;
    std::atomic<bool> stopping_{false};
    Nanos stopBy_ = noTime;
    std::uint64_t lastCycle_ = 0;
    /// The futex that awaitTick() sleeps on: the low half of the count of ticks.
    std::atomic<std::uint32_t> announced_{0};
    std::atomic<unsigned> sleepers_{0};
    std::atomic<int> sendError_{0};
    std::mutex errorMutex_;
    std::string shotFileError_;
    Histogram roundTrips_;
};

} // namespace rtloop::nrm
