#include "UdpIntake.h"

#include <rtloop/options/Numbers.h>

namespace rtloop::udp {

void Intake::declareOptions(Declaration& node) {
    period_ = node.loop.period();
    const Value deadline = node.option("deadline", Spec::number().unit("s").range(0, 60),
                                       "How long after a frame's first packet the others may come. By default half a "
                                       "period, or 1 ms with no rate");
    isDeadlineGiven_ = deadline.given;
    patience_ = deadline.given ? toNanos(deadline.number) : period_ != 0 ? period_ / 2 : millisecond;
    byCounter_ = node.option("gatherBy", Spec::choice({"counter", "time"}),
                             "Group packets into frames by counter or by arrival time. With no counter, it is by time")
                     .integer() == 0;
}

void Intake::declareSignals(Declaration& node, const Layouts& layouts, const std::vector<Endpoint>& senders) {
    listed_ = senders;
    for (const Endpoint sender : senders)
        names_.push_back(sender.text());
    decoder_.declare(node, layouts, std::max<std::size_t>(senders.size(), 1));
    isTrigger_ = node.isTrigger();
    hasIds_ = layouts.rx.find(LayoutField::Role::Id) != nullptr;
    hasParts_ = hasIds_ || senders.size() > 1;
    isOneStream_ = !hasIds_ && senders.empty();
    byCounter_ &= decoder_.hasCounter();
    // A timer takes the newest of each sender, unless only a frame can tell its packets from repeated ones.
    gathers_ = hasParts_ && (isTrigger_ || isDeadlineGiven_ || (hasIds_ && byCounter_));
}

void Intake::check(Options& given) const {
    for (const std::string option : {"deadline", "gatherBy"})
        if (!hasParts_ && given.find(option))
            throw Error(option + "= has no effect, since each packet is a whole frame. Frames are gathered from "
                                 "several senders in from=, or from records with an =id");
    if (isDeadlineGiven_ && patience_ >= decoder_.maxAge())
        throw Error("the deadline must be shorter than maxAge, " + formatNumber(toSeconds(decoder_.maxAge()), "s") +
                    ", or all of an incomplete frame would be stale");
    if (isTrigger_ && period_ != 0 && patience_ > period_)
        throw Error("the deadline must be at most the loop's period, " + formatNumber(toSeconds(period_), "s") +
                    ", since the next frame begins by then");
}

void Intake::start() {
    const Layout& layout = decoder_.layout();
    const LayoutField* const counter = layout.find(LayoutField::Role::Counter);
    const unsigned bits = counter ? counter->bits : 64;
    const std::size_t senders = std::max<std::size_t>(listed_.size(), 1);
    onlyStream_ = PacketOrder(bits, decoder_.maxAge());
    frames_ = FrameOrder(bits, decoder_.maxAge());
    peers_.start(listed_, counter ? bits : 0, decoder_.maxAge(), isOneStream_);
    for (Frame& frame : pair_) {
        // Packets may also hold records that are not wanted.
        if (gathers_)
            frame.reserve(senders + (hasIds_ ? 2 * layout.records.count + 64 : 0),
                          senders * layout.size + (hasIds_ ? 4 * mostBytes : 0));
        frame.clear();
    }
    decoder_.forget();
    decoded_ = nullptr;
    hadReadings_ = false;
    owed_ = 0;
    owedSince_ = newest_ = tickedAt_ = noTime;
}

[[gnu::hot]] void Intake::offer(const Packet& packet, Nanos now) noexcept {
    const std::uint32_t dropped = packet.dropped;
    if (RTLOOP_RARELY(dropped != 0)) {
        counts_.add(Count::Dropped, dropped);
        owed_ += decoder_.hasCounter() || gathers_ ? 0 : dropped;
    }
    Peer* const peer = peers_.find(packet.sender, packet.arrival);
    if (RTLOOP_RARELY(!peer))
        return reject(packet, Why::NotListed);
    const Decoder::Verdict verdict = decoder_.check(packet.bytes, packet.size);
    if (RTLOOP_RARELY(verdict != Decoder::Verdict::Good))
        return rejectMisfit(packet, verdict);

    const Part part{packet.bytes, packet.size, std::min(packet.size, room()), peer->place, packet.arrival};
    const Number number = decoder_.counterOf(part.bytes, part.size);
    const Wanted wanted = hasIds_ ? decoder_.wantedIn(part.bytes, part.size) : Wanted::Valid;
    const bool hasReadings = wanted == Wanted::Valid && (number || !decoder_.hasCounter());
    // A known sender's word that its records are invalid still makes them stale.
    if (RTLOOP_RARELY(!hasReadings) && (wanted == Wanted::None || !peer->isBelieved))
        return reject(packet, Why::NoReadings);
    if (number && !isInOrder(packet, part, *peer, *number))
        return;
    if (gathers_ && !(number && byCounter_)) {
        pass(part.arrival - 1);
        if (!fitsByTime(part))
            return;
    }
    const bool isRecent = now - part.arrival <= decoder_.maxAge();
    if (RTLOOP_USUALLY(hasReadings))
        counts_.add(isRecent ? Count::Received : Count::Late);
    else
        reject(packet, Why::NoReadings);
    if (gathers_)
        return gather(part, number, hasReadings);
    if (RTLOOP_USUALLY(isRecent)) {
        lastCounter_ = number.value_or(lastCounter_);
        decode(part);
    }
    owe(part.arrival, hasReadings);
}

void Intake::rejectMisfit(const Packet& packet, Decoder::Verdict verdict) noexcept {
    const LayoutMismatch mismatch = LayoutMismatch::in(decoder_.layout(), packet.bytes, packet.size);
    rejection_.note({packet.sender, Why::Mismatch, mismatch});
    // Another stream's packets may well be shorter.
    counts_.add(verdict == Decoder::Verdict::Short && !mismatch.field ? Count::Short : Count::Foreign);
}

void Intake::reject(const Packet& packet, Why why) noexcept {
    rejection_.note({packet.sender, why});
    counts_.add(Count::Foreign);
}

[[gnu::hot]] bool Intake::isInOrder(const Packet& packet, const Part& part, Peer& peer, std::uint64_t number) noexcept {
    const std::uint64_t stoodAt = peer.standsAt;
    peers_.follow(peer, number, part.arrival);
    if (RTLOOP_RARELY(!peer.isBelieved)) {
        reject(packet, Why::Stranger);
        return false;
    }
    const PacketOrder::Step own = (isOneStream_ ? onlyStream_ : peer.order).judge(number, part.arrival, packet.dropped);
    // With ids, a sender may give one counter to several packets, so the frames do the counting.
    if (RTLOOP_RARELY(own.verdict != PacketOrder::Verdict::Next || own.lost != 0) && !(hasIds_ && byCounter_)) {
        counts_.add(own);
        owed_ += !gathers_ && own.verdict == PacketOrder::Verdict::Next ? own.lost : 0;
        if (!own.isNewest())
            return false;
    }
    if (!gathers_ || !byCounter_)
        return true;
    pass(part.arrival - 1);
    for (const Frame* frame : {open_, finished_}) {
        if (hasIds_ && frame->number == number && repeats(*frame, part)) {
            counts_.add(Count::Duplicate);
            return false;
        }
    }
    if (RTLOOP_USUALLY(fitsByCounter(part, peer, stoodAt, own, number))) {
        peer.usedAt = part.arrival;
        peer.misses = 0;
        return true;
    }
    counts_.add(own.verdict == PacketOrder::Verdict::Reordered ? Count::Reordered : Count::Late);
    if (++peer.misses >= PacketOrder::convincingRun)
        rejection_.note({packet.sender, Why::OutOfStep, {}, number, frames_.last()});
    return false;
}

/// It closes the open frame if the packet is of a later one.
bool Intake::fitsByCounter(const Part& part, Peer& peer, std::uint64_t stoodAt, PacketOrder::Step own,
                           std::uint64_t number) noexcept {
    if (open_->number == number)
        return true;
    const bool hasRestarted = own.verdict == PacketOrder::Verdict::Restart;
    const auto step =
        own.isNewest() ? frames_.open(peers_, peer, stoodAt, hasRestarted, number, part.arrival) : std::nullopt;
    if (!step)
        return false;
    // Without ids, the sender's own order has been counted.
    if (hasIds_)
        counts_.add(*step);
    if (open_->number)
        closeFrame(false);
    owed_ += step->lost;
    return true;
}

/// The same with no counter to go by. What comes nearer to the last deadline than to the next frame is late.
bool Intake::fitsByTime(const Part& part) noexcept {
    const auto hasItsSender = [&](const Frame& frame) { return !hasIds_ && repeats(frame, part); };
    if (hasItsSender(*open_))
        closeFrame(false);
    const bool isLate = open_->empty() && !finished_->empty() && !finished_->isComplete && !hasItsSender(*finished_) &&
                        patience_ != 0 && part.arrival - finished_->began() < (patience_ + period_) / 2;
    if (isLate)
        counts_.add(Count::Late);
    return !isLate;
}

bool Intake::repeats(const Frame& frame, const Part& part) const noexcept {
    return std::any_of(frame.begin(), frame.end(), [&](const Part& other) {
        return other.sender == part.sender &&
               (!hasIds_ || (other.held == part.held && std::memcmp(other.bytes, part.bytes, part.held) == 0));
    });
}

void Intake::gather(const Part& part, Number number, bool hasReadings) noexcept {
    if (RTLOOP_RARELY(!open_->hasRoomFor(part)))
        closeFrame(false);
    if (decoded_ != open_)
        decodeAgain(*open_);
    open_->add(part);
    open_->hasReadings |= hasReadings;
    openCounter_ = number.value_or(openCounter_);
    if (number && byCounter_)
        open_->number = number;
    decode(part);
    if (decoder_.isComplete())
        closeFrame(true);
}

void Intake::decode(const Part& part) noexcept {
    const Decoder::Taken taken = decoder_.take(part.bytes, part.size, part.arrival, part.sender);
    if (const std::uint32_t misplaced = taken.unknown + taken.repeated + taken.outOfStep; RTLOOP_RARELY(misplaced != 0))
        counts_.add(Count::Misplaced, misplaced);
}

/// Parts are decoded as they come, so that the last leaves little to do. One frame may so overwrite the other.
void Intake::decodeAgain(const Frame& frame) noexcept {
    decoder_.forget();
    for (const Part& part : frame)
        decoder_.take(part.bytes, part.size, part.arrival, part.sender);
    decoded_ = &frame;
}

void Intake::closeFrame(bool isComplete) noexcept {
    if (!isComplete)
        counts_.add(Count::Incomplete);
    open_->isComplete = isComplete;
    lastCounter_ = openCounter_;
    owe(open_->began(), open_->hasReadings);
    if (decoded_ == finished_)
        decoded_ = nullptr;
    std::swap(open_, finished_);
    open_->clear();
}

/// Of the frames with no reading, only the first ticks, so that the loop learns at once that its inputs are stale.
void Intake::owe(Nanos time, bool hasReadings) noexcept {
    if (RTLOOP_RARELY(!std::exchange(hadReadings_, hasReadings) && !hasReadings))
        return;
    ++owed_;
    owedSince_ = owedSince_ == noTime ? time : owedSince_;
    newest_ = time;
}

bool Intake::takeTick(Nanos now, Tick& tick) noexcept {
    const Nanos since = std::exchange(owedSince_, noTime);
    // A frame that has waited for its deadline is not too old for that.
    if (since == noTime || now - newest_ > decoder_.maxAge() + (gathers_ ? patience_ : 0))
        return false;
    const Nanos previous = std::exchange(tickedAt_, newest_);
    const std::uint64_t owed = std::exchange(owed_, 0);
    // What came before the first cycle was never owed one.
    tick = previous == noTime ? Tick{newest_} : Tick{since, owed - 1, std::max<Nanos>(newest_ - previous, 1)};
    return true;
}

} // namespace rtloop::udp
