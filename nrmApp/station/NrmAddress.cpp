#include "NrmAddress.h"

#include <algorithm>
#include <charconv>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>
#include <rtloop/options/Options.h>

namespace rtloop::nrm {
namespace {

std::uint32_t parseWords(std::string_view given, const std::string& what, std::uint32_t lowest, std::uint32_t highest) {
    std::string_view digits = trimmed(given);
    const bool isHex = sameName(digits.substr(0, 2), "0x");
    digits.remove_prefix(isHex ? 2 : 0);
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, isHex ? 16 : 10);
    // Elsewhere in EPICS a leading zero means octal.
    const bool isAmbiguous = !isHex && digits.size() > 1 && digits[0] == '0';
    if (error != std::errc() || end != digits.end() || isAmbiguous || number < lowest || number > highest ||
        number % wordBytes != 0)
        throw Error("\"" + std::string(given) + "\" cannot be " + what + ". Accepted: a multiple of 4 from " +
                    std::to_string(lowest) + " to " + std::to_string(highest) + ", written as 256 or 0x100.");
    return number;
}

std::string_view takeWord(std::string_view& rest, const char* what) {
    rest = trimmed(rest);
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
    if (word.empty() || word.find('=') != word.npos)
        throw Error(std::string("the ") + what +
                    " is missing. Accepted: @NETWORK OFFSET TYPE, as in \"@net 0x100 f64\".");
    rest.remove_prefix(word.size());
    return word;
}

} // namespace

RecordAddress RecordAddress::parse(std::string_view text) {
    RecordAddress address;
    address.network = takeWord(text, "network");
    const std::string_view offset = takeWord(text, "offset");
    const std::string_view type = takeWord(text, "type");
    address.offset = parseOffset(offset);
    address.type = parseType(type);
    Options options{std::string(text)};
    const Value maxAge = options.read("maxAge", maxAgeSpec(), "A value that was written longer ago is invalid");
    options.refuseUnknown();
    if (maxAge.given)
        address.maxAge = maxAgeOf(maxAge);
    return address;
}

Spec maxAgeSpec() {
    // Ages on the wire stop at 71 minutes.
    return Spec::number().unit("s").range(1e-6, 3600).orWord("none");
}

Nanos maxAgeOf(const Value& value) {
    return value.text.empty() ? toNanos(value.number) : anyAge;
}

Ranges parseRanges(const std::string& text) {
    std::vector<Range> given;
    for (const std::string& part : split(text, ',')) {
        const std::vector<std::string> halves = split(part, ':');
        if (halves.size() != 2)
            throw Error("\"" + part + "\" is not a range. Accepted: OFFSET:BYTES, as in 0x100:64,0x800:8.");
        const std::uint32_t offset = parseOffset(halves[0]);
        given.push_back({offset, parseWords(halves[1], "the size of this range", wordBytes, spaceBytes - offset)});
    }
    std::sort(given.begin(), given.end(), [](Range a, Range b) { return a.offset < b.offset; });
    Ranges ranges;
    for (std::size_t index = 0; index < given.size(); ++index) {
        if (index > 0 && given[index - 1].overlaps(given[index]))
            throw Error(RangeText(given[index - 1]).string() + " overlaps " + RangeText(given[index]).string());
        if (index > 0 && given[index - 1].end() == given[index].offset)
            ranges.each[ranges.count - 1].bytes += given[index].bytes;
        else if (ranges.count < mostRanges)
            ranges.each[ranges.count++] = given[index];
        else
            throw Error("a station can own " + std::to_string(mostRanges) + " separate ranges");
    }
    return ranges;
}

std::uint32_t parseOffset(std::string_view text) {
    return parseWords(text, "an offset", 0, spaceBytes - wordBytes);
}

const std::vector<std::string>& typeNames() {
    static const std::vector<std::string> names{"u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f32", "f64"};
    return names;
}

Type parseType(std::string_view text) {
    for (std::size_t index = 0; index < typeNames().size(); ++index)
        if (sameName(text, typeNames()[index]))
            return static_cast<Type>(index + 1);
    throw Error("no type \"" + std::string(text) + "\". " + suggestion(text, typeNames()));
}

Range rangeOf(std::uint32_t offset, Type type, std::size_t count) {
    parseOffset(std::to_string(offset));
    const std::uint32_t most = (spaceBytes - offset) / sizeOf(type);
    if (count == 0)
        throw Error("a value needs at least one element");
    if (count > most)
        throw Error("from offset " + std::to_string(offset) + " on, the 1 MB space has room for " +
                    std::to_string(most) + " elements of this type, not " + std::to_string(count));
    return {offset, static_cast<std::uint32_t>(count * sizeOf(type))};
}

RangeText::RangeText(Range range) noexcept {
    char* const colon = std::to_chars(text_ + 2, text_ + 10, range.offset, 16).ptr;
    *colon = ':';
    length_ = std::to_chars(colon + 1, std::end(text_), range.bytes).ptr - text_;
}

} // namespace rtloop::nrm
