// How users name places in the shared space. The parsers throw Error.
#pragma once

#include <rtloop/options/Spec.h>

#include "NrmWire.h"

namespace rtloop::nrm {

constexpr Nanos anyAge = INT64_MAX;

/// A record's link: "NETWORK OFFSET TYPE", and optionally "maxAge=TIME".
struct RecordAddress {
    static RecordAddress parse(std::string_view text);

    std::string network;
    std::uint32_t offset = 0;
    Type type = Type::U8;
    Nanos maxAge = anyAge;
};

/// A time, or the word "none", for which maxAgeOf() gives anyAge.
Spec maxAgeSpec();
Nanos maxAgeOf(const Value& value);

/// As in "0x100:64,0x800:8". Ranges that touch are joined.
Ranges parseRanges(const std::string& text);
/// Decimal, or hexadecimal after 0x. A multiple of 4 within the space.
std::uint32_t parseOffset(std::string_view text);
/// Such as "u8" and "f64", in the order of Type.
const std::vector<std::string>& typeNames();
Type parseType(std::string_view text);
/// Throws unless `count` elements at `offset` can be a value.
Range rangeOf(std::uint32_t offset, Type type, std::size_t count);

/// As in "0x100:64". It does not allocate.
class RangeText {
public:
    explicit RangeText(Range range) noexcept;
    operator std::string_view() const noexcept { return {text_, length_}; }
    std::string string() const { return {text_, length_}; }

private:
    char text_[24] = "0x";
    std::size_t length_;
};

/// Calls `action` with a 0 of the C++ type that `type` stands for.
template <typename Action>
auto withType(Type type, Action action) {
    switch (type) {
    case Type::U8:
        return action(std::uint8_t{});
    case Type::I8:
        return action(std::int8_t{});
    case Type::U16:
        return action(std::uint16_t{});
    case Type::I16:
        return action(std::int16_t{});
    case Type::U32:
        return action(std::uint32_t{});
    case Type::I32:
        return action(std::int32_t{});
    case Type::U64:
        return action(std::uint64_t{});
    case Type::I64:
        return action(std::int64_t{});
    case Type::F32:
        return action(float{});
    default:
        return action(double{});
    }
}

} // namespace rtloop::nrm
