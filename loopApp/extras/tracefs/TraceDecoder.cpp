#include "TraceDecoder.h"

#include <cstring>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

namespace rtloop {
namespace {

using Kind = TraceEvent::Kind;

// A record starts with a word of 5 bits of type and 27 bits of time. Types 1 to 28 are its length in words.
constexpr std::size_t word = 4;
constexpr int typeBits = 5;
constexpr int timeBits = 27;
constexpr std::uint32_t longRecord = 0, padding = 29, timeExtension = 30, absoluteTime = 31;
constexpr std::uint32_t eventsWereLost = 1U << 31, lengthMask = (1U << 30) - 1;
constexpr int irqFlag = 0x08, softirqFlag = 0x10;

template <typename Number>
Number load(std::string_view bytes, std::size_t offset) {
    Number number = 0;
    if (offset <= bytes.size() && sizeof number <= bytes.size() - offset)
        std::memcpy(&number, bytes.data() + offset, sizeof number);
    return number;
}

std::int64_t loadSized(std::string_view bytes, std::size_t offset, std::size_t size) {
    switch (size) {
    case 1:
        return load<std::uint8_t>(bytes, offset);
    case 2:
        return load<std::uint16_t>(bytes, offset);
    case 4:
        return load<std::int32_t>(bytes, offset);
    case 8:
        return load<std::int64_t>(bytes, offset);
    default:
        return 0;
    }
}

std::string after(const std::string& text, const std::string& label) {
    const std::size_t place = text.find(label);
    if (place == text.npos)
        throw Error("a tracefs format file has no \"" + label + "\"");
    const std::size_t start = place + label.size();
    return text.substr(start, text.find_first_of(";\n", start) - start);
}

const char* numberField(Kind kind) {
    switch (kind) {
    case Kind::Switch:
        return "prev_state";
    case Kind::Waking:
        return "pid";
    case Kind::IrqEntry:
        return "irq";
    case Kind::Nmi:
        return "delta_ns";
    default:
        return "vec";
    }
}

} // namespace

TraceDecoder::Field TraceDecoder::findField(const std::string& format, const std::string& name) {
    for (const std::string& line : split(format, '\n')) {
        if (line.find("field:") == line.npos || line.find("offset:") == line.npos)
            continue;
        const std::string declaration = after(line, "field:");
        const std::string last = declaration.substr(declaration.rfind(' ') + 1);
        if (last.substr(0, last.find('[')) == name)
            return {std::stoul(after(line, "offset:")), std::stoul(after(line, "size:")),
                    declaration.find("__data_loc") != declaration.npos};
    }
    return {};
}

TraceDecoder::TraceDecoder(const std::string& pageFormat)
    : timestamp_(findField(pageFormat, "timestamp")), commit_(findField(pageFormat, "commit")),
      data_(findField(pageFormat, "data")) {
    if (timestamp_.size == 0 || commit_.size == 0 || data_.size == 0)
        throw Error("tracefs's events/header_page is unreadable, or in an unknown form");
}

void TraceDecoder::learn(Kind kind, const std::string& format) {
    const std::string name = after(format, "name: ");
    layouts_[std::stol(after(format, "ID: "))] = {kind,
                                                  findField(format, "common_flags"),
                                                  findField(format, "common_pid"),
                                                  findField(format, numberField(kind)),
                                                  findField(format, "prev_prio"),
                                                  findField(format, "next_pid"),
                                                  findField(format, "next_prio"),
                                                  findField(format, kind == Kind::Switch ? "prev_comm" : "name"),
                                                  name.substr(0, name.rfind("_entry"))};
}

void TraceDecoder::decodeRecord(std::string_view record, Nanos time, int cpu, TraceEvents& events) const {
    const auto found = layouts_.find(load<std::uint16_t>(record, 0));
    if (found == layouts_.end())
        return;
    const Layout& layout = found->second;
    const auto value = [&](const Field& field) { return loadSized(record, field.offset, field.size); };

    TraceEvent& event = events.emplace_back();
    event.time = time;
    event.cpu = cpu;
    event.kind = layout.kind;
    event.task = static_cast<int>(value(layout.task));
    event.number = layout.number.size ? value(layout.number) : -1;
    event.priority = static_cast<int>(value(layout.priority));
    event.nextTask = static_cast<int>(value(layout.nextTask));
    event.nextPriority = static_cast<int>(value(layout.nextPriority));
    event.inIrq = (value(layout.flags) & irqFlag) != 0;
    event.inSoftirq = (value(layout.flags) & softirqFlag) != 0;

    Field text = layout.name;
    if (text.isIndirect) {
        const auto location = load<std::uint32_t>(record, text.offset);
        text = {location & 0xffff, location >> 16};
    }
    const std::string_view name =
        text.size && text.offset < record.size() ? record.substr(text.offset, text.size) : layout.fixedName;
    name.substr(0, name.find('\0')).copy(event.name, sizeof event.name - 1);
}

void TraceDecoder::decode(std::string_view page, int cpu, TraceEvents& events) const {
    if (page.size() < data_.offset)
        return;
    Nanos time = load<Nanos>(page, timestamp_.offset);
    const auto commit = static_cast<std::uint32_t>(loadSized(page, commit_.offset, commit_.size));
    if (commit & eventsWereLost) {
        TraceEvent& lost = events.emplace_back();
        lost.time = time;
        lost.cpu = cpu;
    }

    for (std::string_view rest = page.substr(data_.offset, commit & lengthMask); rest.size() >= word;) {
        const auto header = load<std::uint32_t>(rest, 0);
        const auto extra = load<std::uint32_t>(rest, word);
        constexpr bool typeIsLow = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
        const std::uint32_t type = typeIsLow ? header & ((1U << typeBits) - 1) : header >> timeBits;
        const Nanos delta = typeIsLow ? header >> typeBits : header & ((1U << timeBits) - 1);

        std::uint64_t length = word + (type == longRecord || type == padding ? std::uint64_t{extra} : type * word);
        if (type == timeExtension || type == absoluteTime) {
            time = (type == timeExtension ? time : 0) + (Nanos{extra} << timeBits);
            length = 2 * word;
        }
        time += delta;
        const std::size_t start = type == longRecord ? 2 * word : word;
        if (length > rest.size() || length < start || (type == padding && delta == 0))
            return;
        if (type < padding)
            decodeRecord(rest.substr(start, length - start), time, cpu, events);
        rest.remove_prefix(length);
    }
}

} // namespace rtloop
