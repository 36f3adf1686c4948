#pragma once

#include <atomic>
#include <vector>

#include "NrmWire.h"

namespace rtloop::nrm {

/// Before anything happened, yet safe to subtract from.
constexpr Nanos longAgo = INT64_MIN / 4;

enum class Status { Valid, NoData, Silent, Withdrawn, WrongType, Busy };

/// For messages, after "the value".
const char* describe(Status status) noexcept;

struct Sample {
    Status status = Status::NoData;
    /// Elements copied. They are the last that were known if the status is Silent, and there are none if it is worse.
    std::uint32_t count = 0;
    /// Changes with each write.
    std::uint64_t serial = 0;
    std::uint64_t shot = 0;
    Nanos writtenAt = longAgo;
    /// The last time at which its owner is known to have held this value.
    Nanos confirmedAt = longAgo;
};

/// A station's copy of the shared space. The station's thread changes it, and any thread reads it.
///
/// It is a set of values, each replaced whole by a write. A value lies in one of two banks. The next write is put
/// together in the other, however many frames that takes, so a reader never waits for the station's thread.
class Memory {
public:
    static constexpr unsigned mostValues = 8192;
    static constexpr unsigned none = mostValues;
    /// Sources are the stations by their number on the wire, and then this one.
    static constexpr unsigned self = mostSlaves + 1;

    Memory();

    /// Any thread. Copies up to `count` elements of the one value that holds `offset`. `out` may be null, and may
    /// hold anything if no element is reported. A value last confirmed before `oldest` is Silent.
    Sample read(std::uint32_t offset, Type type, std::uint32_t count, void* out, Nanos oldest) const noexcept;

    // The rest is for the station's thread.

    /// A new session leaves the source's earlier values to grow old.
    void adopt(unsigned source, std::uint32_t session) noexcept;
    /// `sentAt` is what the fragment's ages count back from. Returns the slot of a value that is new, or `none`.
    unsigned apply(unsigned source, const Fragment& fragment, Nanos sentAt) noexcept;
    /// Confirms all of a source's values at once, if the sum shows that no write is missing here.
    void confirmAll(unsigned source, std::uint32_t versionSum, Nanos time) noexcept;
    void erase(unsigned source) noexcept;

    /// Its session is 0 if there is none.
    Source source(unsigned source, Nanos now) const noexcept;
    /// The whole value in a slot. False if it is empty, or from a session that has been replaced.
    bool value(unsigned slot, Nanos now, Fragment& value, unsigned& source) const noexcept;
    unsigned slotCount() const noexcept { return slotCount_; }
    /// Writes that found no slot.
    std::uint64_t overflows() const noexcept { return overflows_; }

private:
    struct Write {
        Shape shape;
        std::uint32_t session = 0;
        Nanos writtenAt = longAgo;
    };
    struct Copy {
        Write write;
        std::atomic<Nanos> confirmedAt{longAgo};
        /// The Origin::tenure that it came under.
        std::atomic<std::uint64_t> tenure{0};
    };
    struct Slot {
        /// Copy and bank `published % 2` are the readers'. They are overwritten once `begun` is two ahead.
        std::atomic<std::uint64_t> published{0};
        std::atomic<std::uint64_t> begun{0};
        Copy copies[2];
        Range extent;
        std::uint32_t missingWords = 0;
    };
    struct Origin {
        /// Stands for one session under one number. The number is its remainder by tenureStep.
        std::atomic<std::uint64_t> tenure{0};
        std::atomic<Nanos> confirmedAt{longAgo};
        std::uint32_t session = 0;
        std::uint32_t versionSum = 0;
    };
    static constexpr unsigned tenureStep = 512;

    bool tryRead(std::uint32_t offset, Type type, std::uint32_t count, void* out, Sample& sample) const noexcept;
    Nanos confirmedAt(const Slot& slot, std::uint64_t published) const noexcept;
    unsigned place(Range range) noexcept;
    void evict(unsigned index) noexcept;
    void attach(Copy& copy, Origin& origin) noexcept;
    void detach(const Copy& copy) noexcept;
    void beginWrite(Slot& slot) noexcept;
    bool fill(Slot& slot, const Fragment& fragment, bool isFirst) noexcept;
    static Copy& current(Slot& slot) noexcept { return slot.copies[slot.published % 2]; }
    static Copy& next(Slot& slot) noexcept { return slot.copies[(slot.published + 1) % 2]; }

    std::vector<std::uint8_t> banks_[2];
    std::vector<std::atomic<std::uint16_t>> slotOfWord_;
    /// For each word of a write that is being put together: whether it has come.
    std::vector<std::uint8_t> arrived_;
    std::vector<Slot> slots_;
    std::vector<std::uint16_t> freeSlots_;
    unsigned slotCount_ = 0;
    Origin origins_[self + 1];
    std::uint64_t tenures_ = 0;
    std::uint64_t overflows_ = 0;
};

} // namespace rtloop::nrm
