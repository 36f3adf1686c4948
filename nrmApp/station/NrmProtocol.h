// What a master and a slave share. It knows no socket and no clock: frames and the time are handed to it.
#pragma once

#include <deque>
#include <memory>

#include <rtloop/rt/FixedText.h>

#include "Handover.h"
#include "Histogram.h"
#include "NrmSender.h"
#include "NrmSettings.h"
#include "TripleBuffer.h"

namespace rtloop::nrm {

enum class State { Starting, Online, NoMaster, Refused, Standby };

const char* stateName(State state) noexcept;

/// One thread adds to it, and any reads it.
class Counter {
public:
    void operator+=(std::uint64_t amount) noexcept { value_.store(*this + amount, std::memory_order_release); }
    operator std::uint64_t() const noexcept { return value_.load(std::memory_order_acquire); }

private:
    std::atomic<std::uint64_t> value_{0};
};

struct Counters {
    /// These two include the ones that were missed: ticks = cycles + missed.
    Counter ticks, shots;
    Counter cycles, missed, lost, late, duplicate, corrupt, foreign, unsent;
    Counter bytesSent, bytesReceived;
    std::atomic<std::uint64_t> dropped{0};
};

class Protocol;

/// The one way to write a value. One thread at a time may use it, and never waits.
class Writer {
public:
    Writer(Protocol& station, Range range, Type type, std::string user, bool isOwned);

    /// Replaces the value with `count` elements, and 0 withdraws it: readers then see it as invalid. Returns false,
    /// and counts the write as dropped, if there are too many or the station does not own the range.
    bool write(const void* elements, std::size_t count, std::uint64_t shot, Nanos now) noexcept;
    /// From the next write on, the station withdraws a write that has not been replaced within this time.
    void setMaxAge(Nanos maxAge) noexcept { maxAge_ = maxAge; }

    Range range() const noexcept { return range_; }
    std::size_t capacity() const noexcept { return range_.bytes / sizeOf(type_); }
    bool isOwned() const noexcept { return isOwned_; }

private:
    friend class Protocol;
    struct Draft {
        std::vector<std::uint8_t> data;
        std::uint32_t bytes = 0;
        std::uint64_t shot = 0;
        Nanos writtenAt = 0;
        Nanos maxAge = anyAge;
    };

    TripleBuffer<Draft> drafts_;
    Protocol& station_;
    Range range_;
    Type type_;
    std::string user_;
    bool isOwned_;
    Nanos maxAge_ = anyAge;
    // These two are the station's thread's.
    std::uint32_t version_ = 0;
    bool hasExpired_ = false;
};

class Protocol {
public:
    virtual ~Protocol() = default;

    /// Before the first frame. `user` names it in messages. Throws Error if it overlaps another writer.
    Writer& addWriter(std::uint32_t offset, Type type, std::size_t count, const std::string& user);

    // For the station's thread. Each puts a frame to send in `out`, and returns its length, or 0 for none.

    /// A slave's answer goes to the sender.
    std::size_t receive(const std::uint8_t* data, std::size_t size, Nanos now, std::uint8_t* out) noexcept;
    /// A master's cycle, after `missed` that it was too late for. For a slave, a moment in which nothing came.
    virtual std::size_t tick(Nanos now, std::uint64_t missed, std::uint8_t* out) noexcept = 0;
    bool hasNews() const noexcept { return sender_.hasNews(); }
    void noticeOverload(Nanos now) noexcept;

    // For any thread. None of these waits.

    Sample read(std::uint32_t offset, Type type, std::uint32_t count, void* out, Nanos now) const noexcept {
        return memory_.read(offset, type, count, out, now - timeout());
    }
    State state(Nanos now) const noexcept;
    /// 0 while there is none.
    std::uint64_t shot(Nanos now) const noexcept { return isCycling(now) ? shot_.load() : 0; }
    bool isCycling(Nanos now) const noexcept { return now - cycledAt_ <= timeout(); }
    Nanos cycledAt() const noexcept { return cycledAt_; }
    Nanos shotBeganAt() const noexcept { return shotBeganAt_; }
    Nanos timeout() const noexcept { return timeout_; }
    /// 0 on a slave that has heard no master yet.
    Nanos period() const noexcept { return period_; }
    bool hearsSecondMaster(Nanos now) const noexcept { return now <= notices_[SecondMaster].until; }
    /// On a master, the slaves that answer.
    unsigned liveSlaves() const noexcept { return liveSlaves_; }
    const Settings& settings() const noexcept { return settings_; }

    /// One thread at a time: what is wrong at present, or an empty string.
    std::string problems(Nanos now);

    Counters counters;
    Handover<Histogram> roundTrips{Histogram()};

protected:
    enum Topic {
        SecondMaster,
        Refusal,
        SilentSlave,
        OtherVersion,
        Trespass,
        Overflow,
        NoShots,
        Overload,
        Expiry,
        topicCount
    };

    Protocol(Settings settings, std::uint32_t session);

    virtual std::size_t handle(const Frame& frame, Nanos now, std::uint8_t* out) noexcept = 0;

    /// Shows in problems() for a second, or a timeout if that is longer.
    template <typename... Parts>
    void notice(Topic topic, Nanos now, const Parts&... parts) noexcept {
        notices_[topic].text.draft().assign(parts...);
        notices_[topic].text.publish();
        notices_[topic].until = now + std::max(second, timeout());
    }
    void noticeRefusal(std::string_view slave, const Verdict& verdict, Nanos now) noexcept;

    /// Moves new writes into the memory, or with `all` the latest of every writer. Withdraws those that have expired.
    void takeWrites(Nanos now, bool all = false) noexcept;
    void apply(unsigned source, const Fragment& fragment, Nanos sentAt, bool passOn) noexcept;
    /// Whether a frame is newer than `last`, which it then becomes. Counts what is lost, late or repeated.
    bool isInOrder(std::uint32_t sequence, std::uint32_t& last) noexcept;
    void beginCycle(Nanos now, std::uint64_t missed, std::uint64_t shot) noexcept;
    void setPeriod(Nanos period) noexcept;
    void recordRoundTrip(Nanos time) noexcept;
    FrameWriter startFrame(std::uint8_t* out) const noexcept {
        return {out, settings_.frameBytes - ethernetHeaderBytes};
    }

    const Settings settings_;
    const std::uint32_t session_;
    Memory memory_;
    Sender sender_;
    std::deque<Writer> writers_;
    std::atomic<State> state_{State::Starting};
    std::atomic<unsigned> liveSlaves_{0};

private:
    friend class Writer;
    struct Notice {
        TripleBuffer<FixedText> text;
        std::atomic<Nanos> until{longAgo};
    };

    void noticeExpiry(const Writer& writer, Nanos now) noexcept;

    Notice notices_[topicCount];
    std::atomic<Nanos> period_{0};
    std::atomic<Nanos> timeout_;
    std::atomic<Nanos> cycledAt_{longAgo};
    std::atomic<Nanos> shotBeganAt_{longAgo};
    std::atomic<std::uint64_t> shot_{0};
};

} // namespace rtloop::nrm
