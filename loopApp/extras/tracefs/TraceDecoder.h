#pragma once

#include <map>
#include <string>
#include <string_view>

#include "TraceEvent.h"

namespace rtloop {

/// Reads the binary pages of the kernel's ring buffer, since its text form rounds to microseconds. Every offset
/// comes from the kernel's format files, which differ between versions and processors.
class TraceDecoder {
public:
    /// Takes the text of events/header_page. Throws Error if it is not understood.
    explicit TraceDecoder(const std::string& pageFormat);

    /// Takes the text of an event's format file. Throws Error if it is not understood.
    void learn(TraceEvent::Kind kind, const std::string& format);

    std::size_t pageSize() const { return data_.offset + data_.size; }
    /// Appends the events that it has learnt of.
    void decode(std::string_view page, int cpu, TraceEvents& events) const;

private:
    struct Field {
        std::size_t offset = 0;
        /// 0 for a field that the event lacks.
        std::size_t size = 0;
        /// It holds the offset and length of a text that follows the fixed fields.
        bool isIndirect = false;
    };
    struct Layout {
        TraceEvent::Kind kind;
        Field flags, task, number, priority, nextTask, nextPriority, name;
        /// For an interrupt that has a tracepoint of its own.
        std::string fixedName;
    };

    static Field findField(const std::string& format, const std::string& name);
    void decodeRecord(std::string_view record, Nanos time, int cpu, TraceEvents& events) const;

    Field timestamp_, commit_, data_;
    std::map<std::int64_t, Layout> layouts_;
};

} // namespace rtloop
