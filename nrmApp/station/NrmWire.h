// Frames, as docs/reference/nrm-wire-format.md defines them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <rtloop/rt/Clock.h>

namespace rtloop::nrm {

constexpr std::uint16_t etherType = 0x88b5;
constexpr std::uint8_t wireVersion = 1;
constexpr std::uint32_t spaceBytes = 1 << 20;
constexpr std::uint32_t wordBytes = 4;
constexpr std::size_t ethernetHeaderBytes = 14;
constexpr std::size_t headerBytes = 40;
constexpr std::size_t sourceBytes = 20;
constexpr std::size_t mostFrameBytes = 65532;
constexpr std::size_t mostRanges = 16;
constexpr unsigned mostSlaves = 255;
/// Shot numbers stay below this, so that a double holds them exactly. 0 stands for none.
constexpr std::uint64_t shotLimit = std::uint64_t{1} << 53;

enum class Type : std::uint8_t { U8 = 1, I8, U16, I16, U32, I32, U64, I64, F32, F64 };

constexpr std::uint32_t sizeOf(Type type) {
    return type == Type::F32 ? 4 : type == Type::F64 ? 8 : 1U << ((static_cast<unsigned>(type) - 1) / 2);
}

constexpr std::uint32_t wordsFor(std::uint32_t bytes) {
    return (bytes + wordBytes - 1) / wordBytes;
}

struct Range {
    std::uint32_t offset = 0;
    std::uint32_t bytes = 0;

    std::uint32_t end() const noexcept { return offset + bytes; }
    bool overlaps(Range other) const noexcept { return offset < other.end() && other.offset < end(); }
    bool contains(Range other) const noexcept { return offset <= other.offset && other.end() <= end(); }
};

struct Ranges {
    std::array<Range, mostRanges> each{};
    std::size_t count = 0;

    const Range* begin() const noexcept { return each.data(); }
    const Range* end() const noexcept { return each.data() + count; }
    bool contain(Range range) const noexcept;
};

struct Name {
    static constexpr std::size_t longest = 31;

    Name() = default;
    explicit Name(std::string_view name) noexcept { name.copy(text.data(), longest); }
    std::string_view view() const noexcept { return text.data(); }

    std::array<char, longest + 1> text{};
};

enum class Kind : std::uint8_t { Broadcast = 1, Reply, Standby };

struct Header {
    Kind kind = Kind::Broadcast;
    std::uint16_t network = 0;
    /// The number that the master gave the sender, or 0.
    std::uint16_t station = 0;
    /// Chosen at random when the sender started. Never 0.
    std::uint32_t session = 0;
    /// A reply repeats these two from the broadcast that it answers.
    std::uint32_t sequence = 0;
    Nanos timestamp = 0;
    /// From a master, its period in nanoseconds. In a reply, the master's session.
    std::uint32_t periodOrMaster = 0;
    std::uint64_t shot = 0;
};

/// Says whose values follow, and how a receiver can tell that it has all of them.
struct Source {
    unsigned number = 0;
    std::uint32_t session = 0;
    std::uint32_t versionSum = 0;
    Nanos sinceConfirmed = 0;
    Nanos roundTrip = 0;
};

/// What one write left, apart from its data.
struct Shape {
    Range range;
    Type type = Type::U8;
    bool withdrawn = false;
    std::uint32_t version = 0;
    std::uint64_t shot = 0;
};

/// All of a value, or the part of it that starts `position` bytes in.
struct Fragment {
    Shape shape;
    Nanos sinceWritten = 0;
    Nanos sinceConfirmed = 0;
    std::uint32_t position = 0;
    std::uint32_t bytes = 0;
    const std::uint8_t* data = nullptr;
};

struct Join {
    Name name;
    /// No earlier master that the slave has heard can have counted beyond this.
    std::uint64_t shotBound = 0;
    Ranges ranges;
};

enum class Answer : std::uint8_t { Admitted = 1, Unknown, Overlap, NameTaken, Full };

struct Verdict {
    std::uint32_t session = 0;
    Answer answer = Answer::Unknown;
    unsigned number = 0;
    Range asked;
    Range held;
    Name holder;
};

class SegmentVisitor {
public:
    virtual ~SegmentVisitor() = default;
    virtual void on(const Source&) noexcept {}
    virtual void on(const Fragment&) noexcept {}
    virtual void on(const Join&) noexcept {}
    virtual void on(const Verdict&) noexcept {}
};

class Frame {
public:
    enum class Check { Good, Corrupt, OtherVersion };

    /// Checks the whole frame, so that none of a bad one is ever applied. It keeps a pointer to `data`.
    Check parse(const std::uint8_t* data, std::size_t size) noexcept;
    /// After a parse() that was Good.
    void visit(SegmentVisitor& visitor) const noexcept { walk(visitor); }

    Header header;

private:
    bool walk(SegmentVisitor& visitor) const noexcept;

    const std::uint8_t* data_ = nullptr;
    std::size_t size_ = 0;
};

/// Each add() returns false, and adds nothing, if there is no room.
class FrameWriter {
public:
    FrameWriter(std::uint8_t* buffer, std::size_t capacity) noexcept
        : buffer_(buffer), capacity_(capacity - capacity % wordBytes) {}

    bool add(const Source& source) noexcept;
    bool add(const Join& join) noexcept;
    bool add(const Verdict& verdict) noexcept;
    bool addWhole(const Fragment& value) noexcept;
    /// Adds as much of `rest` as one segment and the room allow, and returns how many bytes that was.
    std::uint32_t addPiece(const Fragment& rest) noexcept;

    /// The room that addWhole() needs, or more than any frame has if one segment cannot hold the value.
    static std::size_t wholeBytes(std::uint32_t valueBytes) noexcept;
    std::size_t room() const noexcept { return capacity_ - size_; }
    std::size_t capacity() const noexcept { return capacity_; }

    /// Returns the frame's length.
    std::size_t finish(const Header& header) noexcept;

private:
    std::uint8_t* begin(unsigned type, std::uint32_t field, std::size_t payloadBytes) noexcept;

    std::uint8_t* buffer_;
    std::size_t capacity_;
    std::size_t size_ = headerBytes;
};

} // namespace rtloop::nrm
