#pragma once

#include "NrmProtocol.h"
#include "NrmShots.h"

namespace rtloop::nrm {

/// It listens for one timeout, so as not to disturb a master that is there already. It then broadcasts, and after
/// one more timeout, in which the slaves say what shots they have seen, it begins to count shots.
class Master final : public Protocol {
public:
    Master(const Settings& settings, std::uint32_t session, std::uint64_t firstShot);

    std::size_t tick(Nanos now, std::uint64_t missed, std::uint8_t* out) noexcept override;

    ShotCounter shots;

private:
    struct Member {
        Name name;
        Ranges ranges;
        std::uint32_t session = 0;
        std::uint32_t sequence = 0;
        Nanos heardAt = longAgo;
    };
    class ReplyReader;

    std::size_t handle(const Frame& frame, Nanos now, std::uint8_t* out) noexcept override;
    void handleReply(const Frame& frame, Nanos now) noexcept;
    void admit(const Header& header, const Join& join, Nanos now) noexcept;
    Verdict judge(const Header& header, const Join& join, Nanos now) const noexcept;
    void announce(const Verdict& verdict) noexcept;
    std::size_t standBy(Nanos now, std::uint8_t* out) noexcept;
    void countSlaves(Nanos now) noexcept;
    Header headerOf(Kind kind, Nanos now, std::uint64_t shot) const noexcept;

    /// By number. The first is unused.
    std::array<Member, mostSlaves + 1> members_;
    unsigned memberCount_ = 0;
    std::array<Verdict, 64> verdicts_;
    std::size_t verdictCount_ = 0;
    ShotWitness witness_;
    std::uint32_t sequence_ = 0;
    bool broadcasts_ = false;
    Nanos quietSince_ = noTime;
    Nanos broadcastsSince_ = 0;
    Nanos standbySentAt_ = longAgo;
    Nanos countedAt_ = longAgo;
};

} // namespace rtloop::nrm
