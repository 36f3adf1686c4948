#pragma once

#include <atomic>
#include <string>
#include <sys/socket.h>
#include <vector>

#include "NrmWire.h"

namespace rtloop::nrm {

/// A packet socket on one interface.
class Link {
public:
    using Address = std::array<std::uint8_t, 6>;
    static constexpr Address everyone{0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
    /// How long receive() may wait.
    static constexpr Nanos patience = 10 * millisecond;
    static constexpr unsigned mostAtOnce = 8;

    /// Throws Error with the cause and the remedy.
    explicit Link(std::string interface);

    std::size_t mtu() const { return mtu_; }
    std::string addressText() const;

    /// Never waits. Returns 0 or an errno.
    int send(const std::uint8_t* frame, std::size_t size, const Address& to) noexcept;
    /// Waits for one frame, for `patience` at most. Returns whether it came.
    bool receive() noexcept;
    /// Takes up to `most` frames that are here already, with one system call. Returns how many.
    unsigned receiveWaiting(unsigned most) noexcept;
    /// These hold until the next frames are taken.
    const std::uint8_t* data(unsigned index) const noexcept { return &incoming_[index * mostFrameBytes]; }
    std::size_t size(unsigned index) const noexcept { return messages_[index].msg_len; }
    /// Of the frame that receive() took.
    const Address& sender() const noexcept { return sender_; }

    /// Has awaitFrame() return at `time`. Even and odd ticks have an alarm each, so that the one after the next can
    /// be set while there is nothing to do. Setting it again to the same time costs nothing.
    void setAlarm(std::uint64_t tick, Nanos time) noexcept;
    /// Waits for a frame or an alarm. Returns whether there may be a frame.
    bool awaitFrame() noexcept;

    /// Begins to receive. Later calls follow an interface that was removed and has come back.
    void attach() noexcept;
    bool isUp() const noexcept;

private:
    class Descriptor {
    public:
        /// Throws Error if `number` is negative.
        explicit Descriptor(int number);
        ~Descriptor();
        Descriptor(const Descriptor&) = delete;
        Descriptor& operator=(const Descriptor&) = delete;
        operator int() const noexcept { return number_; }

    private:
        int number_;
    };

    void inspect();

    std::string interface_;
    Descriptor socket_, alarms_[2], any_;
    Nanos alarmTimes_[2] = {noTime, noTime};
    std::vector<std::uint8_t> incoming_;
    std::array<iovec, mostAtOnce> buffers_{};
    std::array<mmsghdr, mostAtOnce> messages_{};
    Address sender_{};
    std::atomic<int> index_{0};
    std::size_t mtu_ = 0;
    Address address_{};
};

} // namespace rtloop::nrm
