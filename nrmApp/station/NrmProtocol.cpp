#include "NrmProtocol.h"

#include <rtloop/options/Error.h>
#include <rtloop/options/Numbers.h>

namespace rtloop::nrm {

const char* stateName(State state) noexcept {
    constexpr const char* names[] = {"Starting", "Online", "NoMaster", "Refused", "Standby"};
    return names[static_cast<int>(state)];
}

Writer::Writer(Protocol& station, Range range, Type type, std::string user, bool isOwned)
    : drafts_(Draft{std::vector<std::uint8_t>(range.bytes)}), station_(station), range_(range), type_(type),
      user_(std::move(user)), isOwned_(isOwned) {}

bool Writer::write(const void* elements, std::size_t count, std::uint64_t shot, Nanos now) noexcept {
    const bool fits = isOwned_ && count <= capacity();
    if (fits) {
        Draft& draft = drafts_.draft();
        draft.bytes = count * sizeOf(type_);
        draft.shot = shot < shotLimit ? shot : 0;
        draft.writtenAt = now;
        draft.maxAge = maxAge_;
        std::copy_n(static_cast<const std::uint8_t*>(elements), draft.bytes, draft.data.data());
        drafts_.publish();
    }
    // A refused slave keeps its latest write, in case it is admitted later.
    if (fits && station_.state_ != State::Refused)
        return true;
    ++station_.counters.dropped;
    return false;
}

Protocol::Protocol(Settings settings, std::uint32_t session)
    : settings_(std::move(settings)), session_(session), sender_(memory_, settings_.role == Role::Master),
      timeout_(settings_.timeoutFor(0)) {
    memory_.adopt(Memory::self, session);
}

Writer& Protocol::addWriter(std::uint32_t offset, Type type, std::size_t count, const std::string& user) {
    const Range range = rangeOf(offset, type, count);
    for (const Writer& other : writers_)
        if (other.range_.overlaps(range))
            throw Error(RangeText(range).string() + " overlaps " + RangeText(other.range_).string() + ", which " +
                        other.user_ + " writes: a value has one writer");
    if (writers_.size() == Memory::mostValues)
        throw Error("a network can have " + std::to_string(Memory::mostValues) + " values: join some into arrays");
    const bool ownsWhatItWrites = settings_.role == Role::Master && settings_.owns.count == 0;
    return writers_.emplace_back(*this, range, type, user, ownsWhatItWrites || settings_.owns.contain(range));
}

std::size_t Protocol::receive(const std::uint8_t* data, std::size_t size, Nanos now, std::uint8_t* out) noexcept {
    counters.bytesReceived += size + ethernetHeaderBytes;
    Frame frame;
    const Frame::Check check = frame.parse(data, size);
    if (check == Frame::Check::Good && frame.header.network == settings_.networkId)
        return frame.header.session == session_ ? 0 : handle(frame, now, out);
    if (check == Frame::Check::OtherVersion)
        notice(OtherVersion, now, "a station sends another version of the wire format than ", unsigned{wireVersion});
    (check == Frame::Check::Corrupt ? counters.corrupt : counters.foreign) += 1;
    return 0;
}

void Protocol::takeWrites(Nanos now, bool all) noexcept {
    for (Writer& writer : writers_) {
        const bool isNew = writer.drafts_.take();
        const Writer::Draft& draft = writer.drafts_.taken();
        // Only the owner knows how often a value is due. As a withdrawal, its verdict reaches every kind of reader.
        const bool hadExpired = writer.hasExpired_ && !isNew;
        writer.hasExpired_ = hadExpired || now - draft.writtenAt > draft.maxAge;
        if (writer.hasExpired_)
            noticeExpiry(writer, now);
        if (isNew || writer.hasExpired_ != hadExpired)
            writer.version_ = std::max(writer.version_ + 1, 1U);
        else if (!all || writer.version_ == 0)
            continue;
        const bool isWithdrawn = draft.bytes == 0 || writer.hasExpired_;
        const Range range{writer.range_.offset, isWithdrawn ? sizeOf(writer.type_) : draft.bytes};
        const Shape shape{range, writer.type_, isWithdrawn, writer.version_, draft.shot};
        apply(Memory::self, {shape, now - draft.writtenAt, 0, 0, range.bytes, draft.data.data()}, now, true);
    }
    memory_.confirmAll(Memory::self, memory_.source(Memory::self, now).versionSum, now);
}

void Protocol::apply(unsigned source, const Fragment& fragment, Nanos sentAt, bool passOn) noexcept {
    const std::uint64_t overflows = memory_.overflows();
    const unsigned slot = memory_.apply(source, fragment, sentAt);
    if (passOn)
        sender_.changed(slot);
    if (memory_.overflows() != overflows) {
        ++counters.dropped;
        notice(Overflow, sentAt, "the network has more than ", Memory::mostValues, " values: join some into arrays");
    }
}

bool Protocol::isInOrder(std::uint32_t sequence, std::uint32_t& last) noexcept {
    const auto ahead = static_cast<std::int32_t>(sequence - last);
    if (ahead <= 0) {
        (ahead == 0 ? counters.duplicate : counters.late) += 1;
        return false;
    }
    counters.lost += ahead - 1;
    last = sequence;
    return true;
}

void Protocol::beginCycle(Nanos now, std::uint64_t missed, std::uint64_t shot) noexcept {
    const std::uint64_t previous = shot_.exchange(shot);
    cycledAt_ = now;
    if (shot != 0 && shot != previous) {
        shotBeganAt_ = now;
        // A jump to a new master's numbers is one shot.
        counters.shots += shot - previous <= 1 + missed ? shot - previous : 1;
    }
    counters.missed += missed;
    counters.cycles += 1;
    counters.ticks += 1 + missed;
}

void Protocol::setPeriod(Nanos period) noexcept {
    period_ = period;
    timeout_ = settings_.timeoutFor(period);
}

void Protocol::noticeOverload(Nanos now) noexcept {
    notice(Overload, now, "the station cannot keep up, and pauses to leave the host some time: lower the rate, or ",
           "find what floods ", settings_.interface);
}

void Protocol::noticeExpiry(const Writer& writer, Nanos now) noexcept {
    // Not in every cycle, for as long as the writer hangs.
    if (notices_[Expiry].until - now < second / 2)
        notice(Expiry, now, RangeText(writer.range_), " is withdrawn: ", writer.user_, " has stopped writing it");
}

void Protocol::recordRoundTrip(Nanos time) noexcept {
    roundTrips.writeFromRt([&](Histogram& histogram) { histogram.record(time); });
}

void Protocol::noticeRefusal(std::string_view slave, const Verdict& verdict, Nanos now) noexcept {
    if (verdict.answer == Answer::Overlap)
        notice(Refusal, now, slave, " is refused: its range ", RangeText(verdict.asked), " overlaps ",
               RangeText(verdict.held), ", which ", verdict.holder.view(), " owns");
    else if (verdict.answer == Answer::NameTaken)
        notice(Refusal, now, slave, " is refused: another station has that name");
    else
        notice(Refusal, now, slave, " is refused: the master knows ", mostSlaves, " slaves already");
}

State Protocol::state(Nanos now) const noexcept {
    const State state = state_;
    return state != State::Standby && cycledAt_ != longAgo && !isCycling(now) ? State::NoMaster : state;
}

std::string Protocol::problems(Nanos now) {
    std::string text;
    if (settings_.role == Role::Slave && !isCycling(now))
        text = "no master of network " + std::to_string(settings_.networkId) + " is heard on " + settings_.interface;
    if (timeout() < Settings::shortestTimeout(period()))
        text += (text.empty() ? "timeout=" : "; timeout=") + formatNumber(toSeconds(timeout()), "s") +
                " is less than three of the master's periods of " + formatNumber(toSeconds(period()), "s");
    for (Notice& each : notices_) {
        if (now > each.until)
            continue;
        each.text.take();
        text.append(text.empty() ? "" : "; ").append(each.text.taken().view());
    }
    return text;
}

} // namespace rtloop::nrm
