#include "NrmMemory.h"

#include <algorithm>
#include <cstring>

namespace rtloop::nrm {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;
constexpr auto release = std::memory_order_release;
/// A read starts again only if a whole write arrived during it, and another began.
constexpr int mostAttempts = 16;

bool sameWrite(const Shape& a, const Shape& b) noexcept {
    return a.version == b.version && a.range.bytes == b.range.bytes && a.type == b.type;
}

} // namespace

const char* describe(Status status) noexcept {
    constexpr const char* texts[] = {"is valid",           "has not been written", "is from a silent station",
                                     "has been withdrawn", "has another type",     "changes too fast to read"};
    return texts[static_cast<int>(status)];
}

Memory::Memory() : slotOfWord_(spaceBytes / wordBytes), arrived_(spaceBytes / wordBytes), slots_(mostValues) {
    for (auto& bank : banks_)
        bank.resize(spaceBytes);
    for (auto& slot : slotOfWord_)
        slot.store(none, relaxed);
    freeSlots_.reserve(mostValues);
}

Sample Memory::read(std::uint32_t offset, Type type, std::uint32_t count, void* out, Nanos oldest) const noexcept {
    for (int attempt = 0; attempt < mostAttempts; ++attempt) {
        Sample sample;
        if (!tryRead(offset, type, count, out, sample))
            continue;
        if (sample.status == Status::Valid && sample.confirmedAt < oldest)
            sample.status = Status::Silent;
        return sample;
    }
    return {Status::Busy};
}

bool Memory::tryRead(std::uint32_t offset, Type type, std::uint32_t count, void* out, Sample& sample) const noexcept {
    const unsigned index = offset < spaceBytes ? slotOfWord_[offset / wordBytes].load() : none;
    if (index == none)
        return true;
    const Slot& slot = slots_[index];
    const std::uint64_t published = slot.published;
    const auto isIntact = [&] {
        std::atomic_thread_fence(std::memory_order_acquire);
        return slot.begun.load(relaxed) <= published + 1;
    };
    const Write write = slot.copies[published % 2].write;
    if (!isIntact())
        return false;
    const Range range = write.shape.range;
    if (!range.contains({offset, 1}))
        return true;

    sample.serial = published * mostValues + index;
    sample.shot = write.shape.shot;
    sample.writtenAt = write.writtenAt;
    sample.confirmedAt = confirmedAt(slot, published);
    if (write.shape.type != type || (offset - range.offset) % sizeOf(type) != 0) {
        sample.status = Status::WrongType;
    } else if (write.shape.withdrawn) {
        sample.status = Status::Withdrawn;
    } else {
        sample.status = Status::Valid;
        sample.count = std::min(count, (range.end() - offset) / sizeOf(type));
        if (out)
            std::memcpy(out, &banks_[published % 2][offset], std::size_t{sample.count} * sizeOf(type));
    }
    return isIntact();
}

Nanos Memory::confirmedAt(const Slot& slot, std::uint64_t published) const noexcept {
    const Copy& copy = slot.copies[published % 2];
    const std::uint64_t tenure = copy.tenure;
    const Origin& origin = origins_[tenure % tenureStep];
    const Nanos ofAll = origin.confirmedAt;
    // Asked afterwards: a confirmation that came with a newer write or session says nothing about this one.
    const bool applies = origin.tenure == tenure && slot.published == published;
    return std::max(copy.confirmedAt.load(), applies ? ofAll : longAgo);
}

void Memory::adopt(unsigned source, std::uint32_t session) noexcept {
    Origin& origin = origins_[source];
    if (origin.session == session)
        return;
    origin.confirmedAt = longAgo;
    origin.tenure = ++tenures_ * tenureStep + source;
    origin.session = session;
    origin.versionSum = 0;
}

void Memory::confirmAll(unsigned source, std::uint32_t versionSum, Nanos time) noexcept {
    Origin& origin = origins_[source];
    if (origin.versionSum == versionSum && time > origin.confirmedAt)
        origin.confirmedAt.store(time, release);
}

void Memory::attach(Copy& copy, Origin& origin) noexcept {
    copy.tenure.store(origin.tenure, release);
    origin.versionSum += copy.write.shape.version;
}

void Memory::detach(const Copy& copy) noexcept {
    if (Origin& origin = origins_[copy.tenure % tenureStep]; origin.tenure == copy.tenure)
        origin.versionSum -= copy.write.shape.version;
}

void Memory::beginWrite(Slot& slot) noexcept {
    slot.begun.store(slot.published + 1, relaxed);
    std::atomic_thread_fence(release);
}

void Memory::evict(unsigned index) noexcept {
    Slot& slot = slots_[index];
    detach(current(slot));
    beginWrite(slot);
    next(slot).write = {};
    next(slot).tenure = 0;
    ++slot.published;
    beginWrite(slot); // another value is about to take its bytes, in either bank
    for (std::uint32_t word = slot.extent.offset / wordBytes; word < wordsFor(slot.extent.end()); ++word)
        slotOfWord_[word].store(none, release);
    slot.extent = {};
    slot.missingWords = 0;
    freeSlots_.push_back(index);
}

void Memory::erase(unsigned source) noexcept {
    for (unsigned index = 0; index < slotCount_; ++index)
        if (current(slots_[index]).tenure == origins_[source].tenure)
            evict(index);
}

/// Finds or makes the slot that starts at the range. Values in its way are from an earlier layout, and go.
unsigned Memory::place(Range range) noexcept {
    unsigned index = slotOfWord_[range.offset / wordBytes];
    if (index != none && slots_[index].extent.offset != range.offset) {
        evict(index);
        index = none;
    }
    if (index == none) {
        if (freeSlots_.empty() && slotCount_ == mostValues)
            return none;
        if (freeSlots_.empty())
            freeSlots_.push_back(slotCount_++);
        index = freeSlots_.back();
        freeSlots_.pop_back();
        slots_[index].extent = {range.offset, 0};
    }
    Range& extent = slots_[index].extent;
    for (std::uint32_t word = wordsFor(extent.end()); word < wordsFor(range.end()); ++word) {
        if (const unsigned other = slotOfWord_[word]; other != none)
            evict(other);
        slotOfWord_[word].store(index, release);
    }
    extent.bytes = std::max(extent.bytes, range.bytes);
    return index;
}

/// Returns whether the write is complete. Pieces may come in any order, and from any number of repeats.
bool Memory::fill(Slot& slot, const Fragment& fragment, bool isFirst) noexcept {
    const Range range = fragment.shape.range;
    const std::uint32_t offset = range.offset + fragment.position;
    std::memcpy(&banks_[(slot.published + 1) % 2][offset], fragment.data, fragment.bytes);
    if (fragment.bytes == range.bytes) {
        slot.missingWords = 0;
        return true;
    }
    if (isFirst) {
        slot.missingWords = wordsFor(range.bytes);
        std::memset(&arrived_[range.offset / wordBytes], 0, slot.missingWords);
    }
    std::uint8_t* const first = &arrived_[offset / wordBytes];
    slot.missingWords -= std::count(first, first + wordsFor(fragment.bytes), 0);
    std::memset(first, 1, wordsFor(fragment.bytes));
    return slot.missingWords == 0;
}

unsigned Memory::apply(unsigned source, const Fragment& fragment, Nanos sentAt) noexcept {
    const unsigned index = place(fragment.shape.range);
    if (index == none) {
        ++overflows_;
        return none;
    }
    Slot& slot = slots_[index];
    Origin& origin = origins_[source];
    const Nanos confirmed = sentAt - fragment.sinceConfirmed;
    const auto holdsIt = [&](const Copy& copy) {
        return copy.write.session == origin.session && sameWrite(copy.write.shape, fragment.shape);
    };

    Copy& held = current(slot);
    if (holdsIt(held)) {
        detach(held);
        attach(held, origin);
        held.confirmedAt.store(std::max(held.confirmedAt.load(), confirmed), release);
        return none;
    }
    Copy& coming = next(slot);
    const bool isFirst = slot.missingWords == 0 || !holdsIt(coming);
    if (isFirst) {
        beginWrite(slot);
        coming.write = {fragment.shape, origin.session, sentAt - fragment.sinceWritten};
    }
    coming.confirmedAt.store(isFirst ? confirmed : std::max(coming.confirmedAt.load(), confirmed), relaxed);
    if (!fill(slot, fragment, isFirst))
        return none;
    detach(held);
    attach(coming, origin);
    slot.published.store(slot.published + 1, release);
    return index;
}

Source Memory::source(unsigned source, Nanos now) const noexcept {
    const Origin& origin = origins_[source];
    return {source, origin.session, origin.versionSum, now - origin.confirmedAt};
}

bool Memory::value(unsigned index, Nanos now, Fragment& value, unsigned& source) const noexcept {
    const Slot& slot = slots_[index];
    const std::uint64_t published = slot.published;
    const Copy& copy = slot.copies[published % 2];
    const Range range = copy.write.shape.range;
    source = copy.tenure % tenureStep;
    if (range.bytes == 0 || origins_[source].tenure != copy.tenure)
        return false;
    value = {copy.write.shape, now - copy.write.writtenAt,          now - confirmedAt(slot, published), 0,
             range.bytes,      &banks_[published % 2][range.offset]};
    return true;
}

} // namespace rtloop::nrm
