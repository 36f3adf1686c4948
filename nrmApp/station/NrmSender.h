#pragma once

#include "NrmMemory.h"

namespace rtloop::nrm {

/// Chooses what goes into a frame: new values that fit, then pieces of one that does not, and in the room that is
/// left a round of everything else, which is what heals losses and brings late stations up to date.
class Sender {
public:
    /// A master passes on every station's values, and a slave sends only its own.
    Sender(const Memory& memory, bool relays);

    void changed(unsigned slot) noexcept;
    /// For the master to tell a slave, with the next mention of it.
    void noteRoundTrip(unsigned source, Nanos time) noexcept { roundTrips_[source] = time; }
    void fill(FrameWriter& frame, unsigned ownNumber, unsigned slaveCount, Nanos now) noexcept;
    bool hasNews() const noexcept { return !news_.empty() || !large_.empty() || bulk_.slot != Memory::none; }

private:
    /// Holds each slot at most once.
    class Queue {
    public:
        bool empty() const noexcept { return head_ == tail_; }
        bool holds(unsigned slot) const noexcept { return holds_[slot]; }
        unsigned front() const noexcept { return ring_[head_ % Memory::mostValues]; }
        void push(unsigned slot) noexcept;
        void pop() noexcept { holds_[ring_[head_++ % Memory::mostValues]] = false; }

    private:
        std::array<std::uint16_t, Memory::mostValues> ring_{};
        std::array<bool, Memory::mostValues> holds_{};
        unsigned head_ = 0;
        unsigned tail_ = 0;
    };

    struct Transfer {
        unsigned slot = Memory::none;
        unsigned source = 0;
        std::uint32_t session = 0;
        Fragment value;
        Nanos takenAt = 0;
        std::uint32_t sent = 0;
    };

    bool take(unsigned slot, Transfer& transfer) const noexcept;
    bool isCurrent(const Transfer& transfer, Transfer& present) const noexcept;
    bool mention(unsigned source) noexcept;
    bool sendWhole(const Transfer& transfer) noexcept;
    bool sendRest(Transfer& transfer) noexcept;
    void sendNews(std::size_t roomAtFirst) noexcept;
    void sendBulk() noexcept;
    void sendRefresh() noexcept;

    const Memory& memory_;
    const bool relays_;
    Queue news_;
    Queue large_;
    Transfer bulk_;
    /// The bulk transfer's data, which must stay as it was however often the value is written meanwhile.
    std::vector<std::uint8_t> snapshot_;
    Transfer refresh_;
    unsigned nextRefreshed_ = 0;
    unsigned nextMentioned_ = 0;
    unsigned framesWithoutBulk_ = 0;
    unsigned framesWithoutRefresh_ = 0;
    std::vector<std::uint64_t> sentInFrame_;
    std::array<Nanos, Memory::self + 1> roundTrips_{};

    // The frame that is being filled
    FrameWriter* frame_ = nullptr;
    std::uint64_t frameCount_ = 0;
    unsigned mentioned_ = 0;
    unsigned ownNumber_ = 0;
    Nanos now_ = 0;
};

} // namespace rtloop::nrm
