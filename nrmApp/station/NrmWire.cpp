#include "NrmWire.h"

#include <algorithm>
#include <cstring>

#include "NrmCrc.h"

namespace rtloop::nrm {
namespace {

using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

enum SegmentType : unsigned { pieceSegment = 11, sourceSegment, joinSegment, verdictSegment };

constexpr std::size_t mostPayloadBytes = std::size_t{1023} * wordBytes;
constexpr std::size_t stampBytes = 20;
constexpr std::size_t pieceBytes = stampBytes + 8;
constexpr std::size_t joinBytes = 40;
constexpr std::size_t verdictBytes = 56;
constexpr uint64_t timestampLimit = uint64_t{1} << 61;
constexpr unsigned paddingMask = 3;
constexpr unsigned withdrawnFlag = 4;

// A station runs only on a little-endian host.
template <typename Number>
Number get(const uint8_t* at) noexcept {
    Number number;
    std::memcpy(&number, at, sizeof number);
    return number;
}

template <typename Number>
void put(uint8_t* at, uint64_t value) noexcept {
    const auto number = static_cast<Number>(value);
    std::memcpy(at, &number, sizeof number);
}

/// Rounded up, so that nothing looks younger for having been sent.
void putAge(uint8_t* at, Nanos age) noexcept {
    put<uint32_t>(at, std::clamp<Nanos>((age + microsecond - 1) / microsecond, 0, UINT32_MAX));
}

Nanos getAge(const uint8_t* at) noexcept {
    return get<uint32_t>(at) * microsecond;
}

void putRange(uint8_t* at, Range range) noexcept {
    put<uint32_t>(at, range.offset);
    put<uint32_t>(at + 4, range.bytes);
}

bool getRange(const uint8_t* at, Range& range) noexcept {
    range = {get<uint32_t>(at), get<uint32_t>(at + 4)};
    return range.offset < spaceBytes && range.bytes <= spaceBytes - range.offset;
}

bool getName(const uint8_t* at, Name& name) noexcept {
    std::memcpy(name.text.data(), at, name.text.size());
    const auto isPrintable = [](char c) { return c > ' ' && c <= '~'; };
    return name.text.back() == '\0' && std::all_of(name.view().begin(), name.view().end(), isPrintable);
}

void putStamp(uint8_t* at, const Fragment& fragment, uint32_t dataBytes) noexcept {
    put<uint32_t>(at, fragment.shape.version);
    putAge(at + 4, fragment.sinceWritten);
    putAge(at + 8, fragment.sinceConfirmed);
    put<uint64_t>(at + 12, fragment.shape.shot);
    at[19] = (wordsFor(dataBytes) * wordBytes - dataBytes) | (fragment.shape.withdrawn ? withdrawnFlag : 0);
}

bool getFragment(unsigned type, uint32_t offset, const uint8_t* at, std::size_t size, Fragment& fragment) noexcept {
    const std::size_t before = type == pieceSegment ? pieceBytes : stampBytes;
    if (size <= before || at[19] > (paddingMask | withdrawnFlag))
        return false;
    Shape& shape = fragment.shape;
    shape.version = get<uint32_t>(at);
    fragment.sinceWritten = getAge(at + 4);
    fragment.sinceConfirmed = getAge(at + 8);
    shape.shot = get<uint64_t>(at + 12) << 8 >> 8;
    shape.withdrawn = (at[19] & withdrawnFlag) != 0;
    fragment.data = at + before;
    fragment.bytes = size - before - (at[19] & paddingMask);
    shape.range = {offset, fragment.bytes};
    if (type == pieceSegment) {
        shape.range.bytes = get<uint32_t>(at + 20) & 0xffffff;
        type = at[23];
        fragment.position = get<uint32_t>(at + 24);
    }
    if (type < unsigned(Type::U8) || type > unsigned(Type::F64))
        return false;
    shape.type = static_cast<Type>(type);
    const uint64_t end = uint64_t{fragment.position} + fragment.bytes;
    return shape.shot < shotLimit && shape.range.end() <= spaceBytes && shape.range.bytes % sizeOf(shape.type) == 0 &&
           fragment.position % wordBytes == 0 &&
           (end == shape.range.bytes || (end < shape.range.bytes && end % wordBytes == 0));
}

bool getSource(uint32_t number, const uint8_t* at, std::size_t size, Source& source) noexcept {
    if (size != sourceBytes - wordBytes)
        return false;
    source = {number, get<uint32_t>(at), get<uint32_t>(at + 4), getAge(at + 8), get<uint32_t>(at + 12)};
    return number <= mostSlaves && source.session != 0;
}

bool getJoin(const uint8_t* at, std::size_t size, Join& join) noexcept {
    if (size < joinBytes || size > joinBytes + 8 * mostRanges || size % 8 != 0 || !getName(at, join.name))
        return false;
    join.shotBound = get<uint64_t>(at + 32);
    for (std::size_t next = joinBytes; next < size; next += 8) {
        Range& range = join.ranges.each[join.ranges.count++];
        if (!getRange(at + next, range) || range.bytes == 0 || (range.offset | range.bytes) % wordBytes != 0)
            return false;
    }
    return join.shotBound < shotLimit && !join.name.view().empty();
}

bool getVerdict(uint32_t number, const uint8_t* at, std::size_t size, Verdict& verdict) noexcept {
    if (size != verdictBytes)
        return false;
    const auto answer = get<uint32_t>(at + 4);
    if (answer < unsigned(Answer::Admitted) || answer > unsigned(Answer::Full))
        return false;
    verdict.session = get<uint32_t>(at);
    verdict.answer = static_cast<Answer>(answer);
    verdict.number = number;
    return number <= mostSlaves && (number != 0) == (verdict.answer == Answer::Admitted) &&
           getRange(at + 8, verdict.asked) && getRange(at + 16, verdict.held) && getName(at + 24, verdict.holder);
}

} // namespace

bool Ranges::contain(Range range) const noexcept {
    return std::any_of(begin(), end(), [&](Range owned) { return owned.contains(range); });
}

Frame::Check Frame::parse(const uint8_t* data, std::size_t size) noexcept {
    if (size < 8)
        return Check::Corrupt;
    data_ = data;
    size_ = get<uint16_t>(data + 4);
    if (size_ < 8 || size_ > size || get<uint32_t>(data) != crc32c(data + 4, size_ - 4))
        return Check::Corrupt;
    if (data[6] != wireVersion)
        return Check::OtherVersion;
    if (size_ < headerBytes || size_ % wordBytes != 0 || data[7] < unsigned(Kind::Broadcast) ||
        data[7] > unsigned(Kind::Standby) || get<uint64_t>(data + 24) >= timestampLimit)
        return Check::Corrupt;
    header.kind = static_cast<Kind>(data[7]);
    header.network = get<uint16_t>(data + 8);
    header.station = get<uint16_t>(data + 10);
    header.session = get<uint32_t>(data + 12);
    header.sequence = get<uint32_t>(data + 16);
    header.periodOrMaster = get<uint32_t>(data + 20);
    header.timestamp = get<Nanos>(data + 24);
    header.shot = get<uint64_t>(data + 32);
    SegmentVisitor nobody;
    const bool isGood = header.station <= mostSlaves && header.session != 0 && header.shot < shotLimit && walk(nobody);
    return isGood ? Check::Good : Check::Corrupt;
}

bool Frame::walk(SegmentVisitor& visitor) const noexcept {
    const auto pass = [&](bool isGood, const auto& segment) {
        if (isGood)
            visitor.on(segment);
        return isGood;
    };
    bool hasSource = false;
    for (std::size_t next = headerBytes; next < size_;) {
        const auto word = get<uint32_t>(data_ + next);
        const unsigned type = word >> 28;
        const std::size_t size = std::size_t{word >> 18 & 0x3ff} * wordBytes;
        const uint32_t field = word & 0x3ffff;
        const uint8_t* const at = data_ + next + wordBytes;
        next += wordBytes + size;
        if (next > size_)
            return false;
        bool isGood = false;
        if (type == sourceSegment) {
            Source source;
            isGood = hasSource = pass(getSource(field, at, size, source), source);
        } else if (type == joinSegment) {
            Join join;
            isGood = pass(getJoin(at, size, join), join);
        } else if (type == verdictSegment) {
            Verdict verdict;
            isGood = pass(getVerdict(field, at, size, verdict), verdict);
        } else {
            Fragment fragment;
            isGood = hasSource && pass(getFragment(type, field * wordBytes, at, size, fragment), fragment);
        }
        if (!isGood)
            return false;
    }
    return true;
}

uint8_t* FrameWriter::begin(unsigned type, uint32_t field, std::size_t payloadBytes) noexcept {
    const uint32_t words = wordsFor(payloadBytes);
    const std::size_t bytes = std::size_t{1 + words} * wordBytes;
    if (payloadBytes > mostPayloadBytes || bytes > room())
        return nullptr;
    uint8_t* const at = buffer_ + size_;
    size_ += bytes;
    put<uint32_t>(at + bytes - wordBytes, 0);
    put<uint32_t>(at, type << 28 | words << 18 | field);
    return at + wordBytes;
}

bool FrameWriter::add(const Source& source) noexcept {
    uint8_t* const at = begin(sourceSegment, source.number, sourceBytes - wordBytes);
    if (!at)
        return false;
    put<uint32_t>(at, source.session);
    put<uint32_t>(at + 4, source.versionSum);
    putAge(at + 8, source.sinceConfirmed);
    put<uint32_t>(at + 12, std::min<Nanos>(source.roundTrip, UINT32_MAX));
    return true;
}

bool FrameWriter::add(const Join& join) noexcept {
    uint8_t* const at = begin(joinSegment, 0, joinBytes + 8 * join.ranges.count);
    if (!at)
        return false;
    std::memcpy(at, join.name.text.data(), join.name.text.size());
    put<uint64_t>(at + 32, join.shotBound);
    for (std::size_t index = 0; index < join.ranges.count; ++index)
        putRange(at + joinBytes + 8 * index, join.ranges.each[index]);
    return true;
}

bool FrameWriter::add(const Verdict& verdict) noexcept {
    uint8_t* const at = begin(verdictSegment, verdict.number, verdictBytes);
    if (!at)
        return false;
    put<uint32_t>(at, verdict.session);
    put<uint32_t>(at + 4, unsigned(verdict.answer));
    putRange(at + 8, verdict.asked);
    putRange(at + 16, verdict.held);
    std::memcpy(at + 24, verdict.holder.text.data(), verdict.holder.text.size());
    return true;
}

std::size_t FrameWriter::wholeBytes(uint32_t valueBytes) noexcept {
    const std::size_t payload = stampBytes + std::size_t{wordsFor(valueBytes)} * wordBytes;
    return payload > mostPayloadBytes ? 2 * mostFrameBytes : wordBytes + payload;
}

bool FrameWriter::addWhole(const Fragment& value) noexcept {
    uint8_t* const at =
        begin(unsigned(value.shape.type), value.shape.range.offset / wordBytes, stampBytes + value.bytes);
    if (!at)
        return false;
    putStamp(at, value, value.bytes);
    std::memcpy(at + stampBytes, value.data, value.bytes);
    return true;
}

uint32_t FrameWriter::addPiece(const Fragment& rest) noexcept {
    if (room() <= wordBytes + pieceBytes)
        return 0;
    const uint32_t bytes =
        std::min<std::size_t>(rest.bytes, std::min(room() - wordBytes, mostPayloadBytes) - pieceBytes);
    uint8_t* const at = begin(pieceSegment, rest.shape.range.offset / wordBytes, pieceBytes + bytes);
    putStamp(at, rest, bytes);
    put<uint32_t>(at + 20, unsigned(rest.shape.type) << 24 | rest.shape.range.bytes);
    put<uint32_t>(at + 24, rest.position);
    std::memcpy(at + pieceBytes, rest.data, bytes);
    return bytes;
}

std::size_t FrameWriter::finish(const Header& header) noexcept {
    put<uint16_t>(buffer_ + 4, size_);
    buffer_[6] = wireVersion;
    buffer_[7] = static_cast<uint8_t>(header.kind);
    put<uint16_t>(buffer_ + 8, header.network);
    put<uint16_t>(buffer_ + 10, header.station);
    put<uint32_t>(buffer_ + 12, header.session);
    put<uint32_t>(buffer_ + 16, header.sequence);
    put<uint32_t>(buffer_ + 20, header.periodOrMaster);
    put<uint64_t>(buffer_ + 24, header.timestamp);
    put<uint64_t>(buffer_ + 32, header.shot);
    put<uint32_t>(buffer_, crc32c(buffer_ + 4, size_ - 4));
    return size_;
}

} // namespace rtloop::nrm
