#pragma once

#include "NrmProtocol.h"
#include "NrmShots.h"

namespace rtloop::nrm {

/// It follows the first master that it hears, until that one has been silent for a timeout.
class Slave final : public Protocol {
public:
    Slave(const Settings& settings, std::uint32_t session);

    std::size_t tick(Nanos now, std::uint64_t missed, std::uint8_t* out) noexcept override;

private:
    class BroadcastReader;

    std::size_t handle(const Frame& frame, Nanos now, std::uint8_t* out) noexcept override;
    bool follows(const Header& header, Nanos now) noexcept;
    Nanos localTimeOf(Nanos timestamp, Nanos now) noexcept;
    void accept(const Verdict& verdict, Nanos now) noexcept;
    std::size_t answer(const Header& broadcast, Nanos now, std::uint8_t* out) noexcept;

    std::uint32_t master_ = 0;
    std::uint32_t sequence_ = 0;
    /// 0 until the master has admitted it.
    unsigned number_ = 0;
    Nanos timestamp_ = 0;
    /// This clock less the master's, plus the shortest time that a frame has taken.
    Nanos clockOffset_ = 0;
    /// A new master's first frames may have waited in a queue for any time, so their values and shots are left out.
    /// Its verdict was sent after this slave had answered, and so shows that the queue has been worked off.
    bool isInStep_ = false;
    /// The sources of the frame that is being read.
    std::vector<Source> mentioned_;
    Nanos joinAt_ = longAgo;
    bool heardAnother_ = false;
    ShotWitness seen_;
    ShotWitness seenFromEarlierMasters_;
};

} // namespace rtloop::nrm
