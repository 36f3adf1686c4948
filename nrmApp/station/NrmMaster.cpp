#include "NrmMaster.h"

namespace rtloop::nrm {

/// Applies what an admitted slave sends, as far as it is that slave's to write.
class Master::ReplyReader final : public SegmentVisitor {
public:
    ReplyReader(Master& master, const Header& header) : master_(master), header_(header) {}

    void on(const Source& source) noexcept override {
        isOwn_ = source.number == header_.station && source.session == header_.session;
        if (isOwn_)
            own_ = source;
    }

    void on(const Fragment& fragment) noexcept override {
        const Member& member = master_.members_[header_.station];
        if (isOwn_ && member.ranges.contain(fragment.shape.range)) {
            // The slave sent it after the broadcast that it answers, so this errs towards old.
            master_.apply(header_.station, fragment, header_.timestamp, true);
            return;
        }
        ++master_.counters.dropped;
        master_.notice(Trespass, header_.timestamp, member.name.view(), " writes ", RangeText(fragment.shape.range),
                       ", which it does not own");
    }

    void finish() noexcept {
        if (own_.session != 0)
            master_.memory_.confirmAll(own_.number, own_.versionSum, header_.timestamp - own_.sinceConfirmed);
    }

private:
    Master& master_;
    const Header& header_;
    Source own_;
    bool isOwn_ = false;
};

Master::Master(const Settings& settings, std::uint32_t session, std::uint64_t firstShot)
    : Protocol(settings, session), shots(settings.shotRate / settings.rate, firstShot) {
    setPeriod(toNanos(1 / settings.rate));
}

Header Master::headerOf(Kind kind, Nanos now, std::uint64_t shot) const noexcept {
    return {kind, settings_.networkId, 0, session_, sequence_, now, static_cast<std::uint32_t>(period()), shot};
}

std::size_t Master::tick(Nanos now, std::uint64_t missed, std::uint8_t* out) noexcept {
    if (quietSince_ == noTime)
        quietSince_ = now;
    if (!broadcasts_) {
        if (now - quietSince_ <= timeout())
            return standBy(now, out);
        shots.avoid(witness_.highest(), witness_.bound(now));
        broadcasts_ = true;
        broadcastsSince_ = now;
        state_ = State::Starting;
    }
    // Broadcasts are counted too, since a master that was held up has asked nobody.
    const bool hasAsked = now - broadcastsSince_ > timeout() && sequence_ >= 3;
    if (hasAsked)
        state_ = State::Online;
    const std::uint64_t shot = state_ == State::Online ? shots.at(counters.ticks + 1 + missed) : 0;
    if (state_ == State::Online && shot == 0)
        notice(NoShots, now, "no shot numbers are reserved");
    takeWrites(now);
    beginCycle(now, missed, shot);
    countSlaves(now);

    ++sequence_;
    FrameWriter frame = startFrame(out);
    while (verdictCount_ > 0 && frame.room() > frame.capacity() * 3 / 4 && frame.add(verdicts_[verdictCount_ - 1]))
        --verdictCount_;
    sender_.fill(frame, 0, memberCount_, now);
    return frame.finish(headerOf(Kind::Broadcast, now, shot));
}

/// Tells the others that there is a second master, ten times a second.
std::size_t Master::standBy(Nanos now, std::uint8_t* out) noexcept {
    if (state_ != State::Standby || now - standbySentAt_ < 100 * millisecond)
        return 0;
    standbySentAt_ = now;
    return startFrame(out).finish(headerOf(Kind::Standby, now, 0));
}

void Master::countSlaves(Nanos now) noexcept {
    if (now - countedAt_ < 10 * millisecond)
        return;
    countedAt_ = now;
    unsigned silent = 0;
    unsigned example = 0;
    for (unsigned number = memberCount_; number > 0; --number) {
        if (now - members_[number].heardAt > timeout()) {
            ++silent;
            example = number;
        }
    }
    liveSlaves_ = memberCount_ - silent;
    if (silent == 1)
        notice(SilentSlave, now, members_[example].name.view(), " is silent");
    else if (silent > 1)
        notice(SilentSlave, now, members_[example].name.view(), " and ", silent - 1, " more are silent");
}

std::size_t Master::handle(const Frame& frame, Nanos now, std::uint8_t*) noexcept {
    const Header& header = frame.header;
    if (header.kind == Kind::Reply) {
        if (broadcasts_ && header.periodOrMaster == session_ && header.timestamp <= now)
            handleReply(frame, now);
        else
            counters.foreign += 1;
        return 0;
    }
    notice(SecondMaster, now, "network ", settings_.networkId, " has a second master");
    if (header.kind == Kind::Broadcast && !broadcasts_) {
        witness_.saw(header.shot, now);
        quietSince_ = now;
        state_ = State::Standby;
    }
    return 0;
}

void Master::handleReply(const Frame& frame, Nanos now) noexcept {
    const Header& header = frame.header;
    if (header.station == 0) {
        struct : SegmentVisitor {
            void on(const Join& segment) noexcept override { join = segment; }
            Join join;
        } reader;
        frame.visit(reader);
        // The slave takes any verdict as proof that the frame it answered was no older than this.
        if (now - header.timestamp > timeout())
            counters.late += 1;
        else if (!reader.join.name.view().empty())
            admit(header, reader.join, now);
        return;
    }
    Member& member = members_[header.station];
    if (member.session != header.session) {
        announce({header.session, Answer::Unknown, 0, {}, {}, {}});
        return;
    }
    // After a silence of days, the sequence number may have come round.
    if (now - member.heardAt > timeout() && now - header.timestamp <= timeout() &&
        static_cast<std::int32_t>(header.sequence - member.sequence) < 0)
        member.sequence = header.sequence - 1;
    if (!isInOrder(header.sequence, member.sequence))
        return;
    if (header.sequence != sequence_)
        counters.late += 1;
    member.heardAt = header.timestamp;
    recordRoundTrip(now - header.timestamp);
    sender_.noteRoundTrip(header.station, now - header.timestamp);
    ReplyReader reader(*this, header);
    frame.visit(reader);
    reader.finish();
}

/// A range stays with its owner's name through any silence. Otherwise a station that was refused would take it
/// over in a moment of trouble, and its values would pass for the owner's.
Verdict Master::judge(const Header& header, const Join& join, Nanos now) const noexcept {
    Verdict verdict{header.session, Answer::Overlap, 0, {}, {}, Name(settings_.name)};
    const auto collides = [&](Range held) {
        verdict.held = held;
        return std::any_of(join.ranges.begin(), join.ranges.end(),
                           [&](Range asked) { return (verdict.asked = asked).overlaps(held); });
    };
    if (std::any_of(settings_.owns.begin(), settings_.owns.end(), collides) ||
        std::any_of(writers_.begin(), writers_.end(),
                    [&](const Writer& writer) { return writer.isOwned() && collides(writer.range()); }))
        return verdict;

    unsigned own = memberCount_ + 1;
    for (unsigned number = 1; number <= memberCount_; ++number) {
        const Member& member = members_[number];
        verdict.holder = member.name;
        if (member.name.view() == join.name.view())
            own = number;
        else if (std::any_of(member.ranges.begin(), member.ranges.end(), collides))
            return verdict;
    }
    if (own > mostSlaves)
        return {header.session, Answer::Full, 0, {}, {}, {}};
    if (members_[own].session != header.session && now - members_[own].heardAt <= timeout())
        return {header.session, Answer::NameTaken, 0, {}, {}, {}};
    return {header.session, Answer::Admitted, own, {}, {}, {}};
}

void Master::admit(const Header& header, const Join& join, Nanos now) noexcept {
    shots.avoid(header.shot, join.shotBound);
    const Verdict verdict = judge(header, join, now);
    announce(verdict);
    if (verdict.answer != Answer::Admitted) {
        noticeRefusal(join.name.view(), verdict, now);
        return;
    }
    Member& member = members_[verdict.number];
    if (member.session != header.session || static_cast<std::int32_t>(header.sequence - member.sequence) > 0)
        member = {join.name, join.ranges, header.session, header.sequence, header.timestamp};
    memberCount_ = std::max(memberCount_, verdict.number);
    memory_.adopt(verdict.number, header.session);
}

/// A slave asks until it has heard, so what finds no place here is not lost.
void Master::announce(const Verdict& verdict) noexcept {
    const auto end = verdicts_.begin() + verdictCount_;
    const auto earlier =
        std::find_if(verdicts_.begin(), end, [&](const Verdict& each) { return each.session == verdict.session; });
    if (earlier != end) {
        *earlier = verdict;
    } else if (verdictCount_ < verdicts_.size()) {
        // They are sent from the back, oldest first.
        std::move_backward(verdicts_.begin(), end, end + 1);
        verdicts_.front() = verdict;
        ++verdictCount_;
    }
}

} // namespace rtloop::nrm
