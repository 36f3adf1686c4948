#include "NrmSender.h"

#include <algorithm>
#include <utility>

namespace rtloop::nrm {
namespace {

constexpr unsigned nobody = Memory::self + 1;
/// What has found no room in this many frames goes first in the next.
constexpr unsigned patience = 8;
constexpr std::size_t usefulRoom = 64;

} // namespace

void Sender::Queue::push(unsigned slot) noexcept {
    if (!std::exchange(holds_[slot], true))
        ring_[tail_++ % Memory::mostValues] = slot;
}

Sender::Sender(const Memory& memory, bool relays)
    : memory_(memory), relays_(relays), snapshot_(spaceBytes), sentInFrame_(Memory::mostValues) {}

void Sender::changed(unsigned slot) noexcept {
    if (slot != Memory::none)
        news_.push(slot);
}

bool Sender::take(unsigned slot, Transfer& transfer) const noexcept {
    transfer = {};
    if (!memory_.value(slot, now_, transfer.value, transfer.source) || (!relays_ && transfer.source != Memory::self))
        return false;
    transfer.slot = slot;
    transfer.session = memory_.source(transfer.source, now_).session;
    transfer.takenAt = now_;
    return true;
}

bool Sender::isCurrent(const Transfer& transfer, Transfer& present) const noexcept {
    if (!take(transfer.slot, present))
        return false;
    const Shape& shape = present.value.shape;
    const Shape& earlier = transfer.value.shape;
    return present.session == transfer.session && shape.version == earlier.version &&
           shape.range.offset == earlier.range.offset && shape.range.bytes == earlier.range.bytes;
}

bool Sender::mention(unsigned source) noexcept {
    if (source == mentioned_)
        return true;
    Source segment = memory_.source(source, now_);
    segment.number = source == Memory::self ? ownNumber_ : source;
    segment.roundTrip = roundTrips_[source];
    if (!frame_->add(segment))
        return false;
    roundTrips_[source] = 0;
    mentioned_ = source;
    return true;
}

bool Sender::sendWhole(const Transfer& transfer) noexcept {
    const std::size_t needed =
        FrameWriter::wholeBytes(transfer.value.bytes) + (transfer.source == mentioned_ ? 0 : sourceBytes);
    if (needed > frame_->room())
        return false;
    sentInFrame_[transfer.slot] = frameCount_;
    return mention(transfer.source) && frame_->addWhole(transfer.value);
}

/// Returns whether the last of it has gone.
bool Sender::sendRest(Transfer& transfer) noexcept {
    Fragment rest = transfer.value;
    rest.sinceWritten += now_ - transfer.takenAt;
    rest.sinceConfirmed += now_ - transfer.takenAt;
    while (transfer.sent < transfer.value.bytes) {
        rest.position = transfer.sent;
        rest.bytes = transfer.value.bytes - transfer.sent;
        rest.data = transfer.value.data + transfer.sent;
        const std::uint32_t bytes = mention(transfer.source) ? frame_->addPiece(rest) : 0;
        if (bytes == 0)
            return false;
        transfer.sent += bytes;
    }
    sentInFrame_[transfer.slot] = frameCount_;
    return true;
}

void Sender::sendNews(std::size_t roomAtFirst) noexcept {
    for (Transfer transfer; !news_.empty(); news_.pop()) {
        if (!take(news_.front(), transfer))
            continue;
        if (sendWhole(transfer)) {
            // The rest of an older write must not follow it.
            if (bulk_.slot != Memory::none && bulk_.value.shape.range.overlaps(transfer.value.shape.range))
                bulk_ = {};
        } else if (FrameWriter::wholeBytes(transfer.value.bytes) + sourceBytes > roomAtFirst) {
            large_.push(transfer.slot);
        } else {
            return;
        }
    }
}

void Sender::sendBulk() noexcept {
    const std::size_t roomAtFirst = frame_->room();
    while (bulk_.slot != Memory::none || !large_.empty()) {
        if (bulk_.slot == Memory::none) {
            const bool exists = take(large_.front(), bulk_);
            large_.pop();
            if (!exists)
                continue;
            std::copy_n(bulk_.value.data, bulk_.value.bytes, snapshot_.data());
            bulk_.value.data = snapshot_.data();
        } else if (Transfer present; isCurrent(bulk_, present)) {
            present.value.data = snapshot_.data();
            present.sent = bulk_.sent;
            bulk_ = present;
        } else if (present.session != bulk_.session || present.source != bulk_.source) {
            bulk_ = {};
            continue;
        }
        if (!sendRest(bulk_))
            break;
        bulk_ = {};
    }
    const bool starved = bulk_.slot != Memory::none && roomAtFirst < usefulRoom;
    framesWithoutBulk_ = starved ? framesWithoutBulk_ + 1 : 0;
}

void Sender::sendRefresh() noexcept {
    const std::size_t roomAtFirst = frame_->room();
    const auto isOnItsWay = [&](unsigned slot) {
        return slot == bulk_.slot || news_.holds(slot) || large_.holds(slot);
    };
    bool isFull = false;
    for (unsigned visited = 0; !isFull && visited <= memory_.slotCount(); ++visited) {
        Transfer present;
        if (refresh_.slot != Memory::none && isCurrent(refresh_, present)) {
            present.sent = refresh_.sent;
        } else {
            if (visited == memory_.slotCount())
                break;
            nextRefreshed_ = (nextRefreshed_ + 1) % memory_.slotCount();
            take(nextRefreshed_, present);
        }
        refresh_ = {};
        if (present.slot == Memory::none || isOnItsWay(present.slot) || sentInFrame_[present.slot] == frameCount_)
            continue;
        isFull = !(present.sent == 0 && sendWhole(present)) && !sendRest(present);
        if (isFull)
            refresh_ = present;
    }
    framesWithoutRefresh_ = isFull && roomAtFirst < usefulRoom ? framesWithoutRefresh_ + 1 : 0;
}

void Sender::fill(FrameWriter& frame, unsigned ownNumber, unsigned slaveCount, Nanos now) noexcept {
    frame_ = &frame;
    ++frameCount_;
    mentioned_ = nobody;
    ownNumber_ = ownNumber;
    now_ = now;

    // Slaves take turns in an eighth of the frame, so that each is confirmed even if it writes nothing.
    const unsigned turns = std::min<unsigned>(slaveCount, frame.capacity() / 8 / sourceBytes);
    for (unsigned turn = 0; turn < turns; ++turn)
        mention(nextMentioned_ = nextMentioned_ % slaveCount + 1);
    mention(Memory::self);

    const std::size_t room = frame.room();
    if (framesWithoutRefresh_ >= patience)
        sendRefresh();
    else if (framesWithoutBulk_ >= patience)
        sendBulk();
    sendNews(room);
    sendBulk();
    sendRefresh();
}

} // namespace rtloop::nrm
