#include "NrmSlave.h"

#include <utility>

namespace rtloop::nrm {
namespace {

/// Two clocks part by at most one in this many: NTP slews each by up to 500 ppm.
constexpr Nanos driftDivisor = 1000;

} // namespace

class Slave::BroadcastReader final : public SegmentVisitor {
public:
    BroadcastReader(Slave& slave, Nanos sentAt, Nanos now) : slave_(slave), sentAt_(sentAt), now_(now) {}

    void read(const Frame& frame) noexcept {
        slave_.mentioned_.clear();
        frame.visit(*this);
        // A sum counts the values that follow it too.
        for (const Source& source : slave_.mentioned_)
            slave_.memory_.confirmAll(source.number, source.versionSum, sentAt_ - source.sinceConfirmed);
    }

private:
    void on(const Source& source) noexcept override {
        const bool isOwn = source.session == slave_.session_;
        if (isOwn && source.roundTrip != 0)
            slave_.recordRoundTrip(source.roundTrip);
        source_ = source.number;
        isWanted_ = !isOwn && slave_.isInStep_;
        if (!isWanted_)
            return;
        slave_.memory_.adopt(source.number, source.session);
        slave_.mentioned_.push_back(source);
    }

    void on(const Fragment& fragment) noexcept override {
        if (isWanted_)
            slave_.apply(source_, fragment, sentAt_, false);
    }

    void on(const Verdict& verdict) noexcept override {
        if (verdict.session == slave_.session_)
            slave_.accept(verdict, now_);
    }

    Slave& slave_;
    const Nanos sentAt_;
    const Nanos now_;
    unsigned source_ = 0;
    bool isWanted_ = false;
};

Slave::Slave(const Settings& settings, std::uint32_t session) : Protocol(settings, session) {
    mentioned_.reserve(mostFrameBytes / sourceBytes);
}

std::size_t Slave::tick(Nanos now, std::uint64_t, std::uint8_t*) noexcept {
    if (number_ != 0)
        takeWrites(now);
    return 0;
}

bool Slave::follows(const Header& header, Nanos now) noexcept {
    if (header.kind == Kind::Reply)
        return false;
    if (header.kind == Kind::Standby || (header.session == master_ && std::exchange(heardAnother_, false)))
        notice(SecondMaster, now, "network ", settings_.networkId, " has a second master");
    if (header.kind == Kind::Standby)
        return false;
    if (header.session == master_)
        return true;
    // It is a second master only if the first is heard again. Otherwise it is the first, restarted.
    heardAnother_ = isCycling(now);
    if (heardAnother_) {
        counters.foreign += 1;
        return false;
    }
    master_ = header.session;
    sequence_ = header.sequence - 1;
    timestamp_ = header.timestamp;
    clockOffset_ = now - header.timestamp;
    isInStep_ = false;
    setPeriod(header.periodOrMaster);
    seenFromEarlierMasters_ = seen_;
    number_ = 0;
    // The station that it collided with gets to claim its range first.
    if (state_ == State::Refused)
        joinAt_ = now + timeout();
    else
        state_ = State::Starting;
    return true;
}

/// When a frame would have come, had it not waited in a switch or in this host. Ages count from there.
Nanos Slave::localTimeOf(Nanos timestamp, Nanos now) noexcept {
    const Nanos drift = std::max<Nanos>(timestamp - std::exchange(timestamp_, timestamp), 0) / driftDivisor;
    clockOffset_ = std::min(clockOffset_ + drift, now - timestamp);
    return timestamp + clockOffset_;
}

std::size_t Slave::handle(const Frame& frame, Nanos now, std::uint8_t* out) noexcept {
    const Header& header = frame.header;
    if (!follows(header, now))
        return 0;
    // After a silence of days, the sequence number may have come round.
    if (header.timestamp > timestamp_ && static_cast<std::int32_t>(header.sequence - sequence_) < 0)
        sequence_ = header.sequence - 1;
    // A tick that the master was too late for has no sequence number, and shows only in the timestamps.
    const Nanos periods = (header.timestamp - timestamp_) / std::max<Nanos>(period(), 1);
    const std::uint64_t missed =
        std::max<Nanos>(static_cast<std::uint32_t>(header.sequence - sequence_ - 1), periods - 1);
    if (!isInOrder(header.sequence, sequence_))
        return 0;
    const Nanos sentAt = localTimeOf(header.timestamp, now);
    if (now - sentAt > header.periodOrMaster)
        counters.late += 1;
    seen_.saw(header.shot, sentAt);
    BroadcastReader(*this, sentAt, now).read(frame);
    const std::size_t length = answer(header, now, out);
    // A frame that has waited for longer than the timeout does not say what shot it is now.
    beginCycle(now, missed, isInStep_ && now - sentAt <= timeout() ? header.shot : 0);
    return length;
}

void Slave::accept(const Verdict& verdict, Nanos now) noexcept {
    isInStep_ |= verdict.answer != Answer::Unknown;
    if (verdict.answer == Answer::Admitted) {
        if (std::exchange(number_, verdict.number) == 0)
            takeWrites(now, true);
        state_ = State::Online;
        return;
    }
    number_ = 0;
    if (verdict.answer == Answer::Unknown) {
        state_ = State::Starting;
        return;
    }
    if (state_.exchange(State::Refused) != State::Refused)
        memory_.erase(Memory::self);
    noticeRefusal(settings_.name, verdict, now);
    joinAt_ = now + std::min(timeout() / 4, 100 * millisecond);
}

std::size_t Slave::answer(const Header& broadcast, Nanos now, std::uint8_t* out) noexcept {
    FrameWriter frame = startFrame(out);
    if (number_ != 0) {
        takeWrites(now);
        sender_.fill(frame, number_, 0, now);
    } else if (now >= joinAt_) {
        frame.add(Join{Name(settings_.name), seenFromEarlierMasters_.bound(now), settings_.owns});
    } else {
        return 0;
    }
    return frame.finish({Kind::Reply, settings_.networkId, static_cast<std::uint16_t>(number_), session_,
                         broadcast.sequence, broadcast.timestamp, master_,
                         number_ != 0 ? broadcast.shot : seenFromEarlierMasters_.highest()});
}

} // namespace rtloop::nrm
