#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <rtloop/options/Spec.h>
#include <rtloop/pv/Mutex.h>
#include <rtloop/rt/Clock.h>

namespace rtloop {

enum class Severity { None, Minor, Major, Invalid };

/// Doubles within a larger allocation, which they keep alive.
struct ArraySlice {
    std::shared_ptr<const double> data;
    std::size_t size = 0;
};

/// What a timing system calls the moment of a value.
struct EventStamp {
    /// Nanoseconds since 1970, or 0 for the time of the update.
    std::int64_t time = 0;
    std::uint64_t pulse = 0;
};

struct Reading {
    /// The value of an Array, however it was set.
    const double* elements() const { return slice.data ? slice.data.get() : value.array().data(); }
    std::size_t elementCount() const { return slice.data ? slice.size : value.array().size(); }

    Value value;
    /// The value of an Int64, which a double would round.
    std::int64_t count = 0;
    Severity severity = Severity::Invalid;
    ArraySlice slice{};
    EventStamp stamp{};
};

class PvTable;

/// One entry of a table. Any thread but a real-time one may use it.
class Pv {
public:
    enum class Type { Int32, Int64, Float64, Text, Array };
    /// Takes a client's write, or throws Error to refuse it.
    using Writer = std::function<void(const Value&)>;

    /// A write that is more than a value to store. The entry shows only what its owner sets.
    struct Command {
        /// Throws Error to refuse. Returns the set of parameters that the loop has yet to take, or 0.
        std::function<std::uint64_t(const Value&)> run;
        /// It must neither wait for a write to another entry, nor hold one up.
        bool isUrgent = false;
    };

    Pv(PvTable& table, std::size_t index, std::string name, Type type)
        : table_(table), index_(index), name_(std::move(name)), type_(type) {}

    /// Clients hear of a change at the table's next update. A number that is not finite is always INVALID.
    void set(const Value& value, Severity severity = Severity::None);
    void set(double number, Severity severity = Severity::None) { set(Value::of(number), severity); }
    void setCount(std::uint64_t count, Severity severity = Severity::None);
    void setText(std::string text, Severity severity = Severity::None) { set(Value::of(std::move(text)), severity); }
    void setArray(std::vector<double> array, Severity severity = Severity::None) {
        set(Value::of(std::move(array)), severity);
    }
    /// The stamp alone is no change.
    void setStamped(const Value& value, Severity severity, EventStamp stamp);
    /// For an array that is too large to copy. Its elements must not change.
    void setSlice(ArraySlice slice) { store({{}, 0, Severity::None, std::move(slice)}); }

    Reading read() const;
    /// Returns why the write was refused, or an empty string.
    std::string write(const Value& value);
    /// The set of parameters that the last write brought, or 0. See PvTable::taken().
    std::uint64_t awaited() const { return awaited_; }
    bool isUnderWay() const { return staysUnderWay && staysUnderWay(); }
    bool isUrgent() const { return command_.isUrgent; }
    /// Says in LastError what has become of a write.
    void complain(const std::string& reason);

    /// Optional, for a write that another thread carries out: whether that is still at it.
    std::function<bool()> staysUnderWay;
    /// Optional, for a readback that autosave keeps: it is given the saved value during iocInit.
    std::function<void(const Value&)> restore;

    std::size_t index() const { return index_; }
    const std::string& name() const { return name_; }
    Type type() const { return type_; }
    bool writable() const { return static_cast<bool>(command_.run); }
    /// It is writable, and only stores what is written.
    bool isSetting() const { return isSetting_; }

private:
    friend class PvTable;
    void store(Reading reading);

    PvTable& table_;
    std::size_t index_;
    std::string name_;
    Type type_;
    Command command_;
    std::atomic<std::uint64_t> awaited_{0};
    Reading reading_;
    bool changed_ = false;
    bool isSetting_ = false;
};

/// What a loop, or any other part of rtloop, shows to clients. It knows neither records nor asyn: a binding
/// serves it. Entries are added before iocInit, and an entry's name is its record's name after the prefix.
class PvTable {
public:
    using Macros = std::map<std::string, std::string>;
    struct Template {
        std::string file;
        Macros macros;
        /// Its entries, if it is left out where their records' names would be too long or are taken.
        std::vector<const Pv*> optional;
    };

    /// Every table has LastError, which says why the last write was refused.
    PvTable();

    Pv& add(const std::string& name, Pv::Type type, Pv::Writer writer = nullptr);
    Pv& addCommand(const std::string& name, Pv::Type type, Pv::Command command);
    /// A writable number that is checked against `spec` and starts at its default. Use read() to get it.
    Pv& addSetting(const std::string& name, const Spec& spec);
    /// Calls `action` on a write of anything but 0. It always reads 0.
    Pv& addButton(const std::string& name, std::function<void()> action);
    /// Names a file of db/ whose records serve some entries. P, PORT and DRV are added to its macros.
    void addTemplate(std::string file, Macros macros = {}, std::vector<const Pv*> optional = {});

    /// Ignores case, as asyn does. Null if there is none.
    Pv* find(const std::string& name);
    std::deque<Pv>& entries() { return entries_; }
    const std::vector<Template>& templates() const { return templates_; }

    /// For the publisher: the entries that have changed since the last call, or all of them, in the order in which
    /// they were added.
    std::vector<Pv*> takeChanges(bool all);

    // These are for the publisher's thread.

    /// The newest set of parameters that the loop has taken, and that the readbacks show.
    std::uint64_t taken() const { return taken_; }
    void setTaken(std::uint64_t generation) { taken_ = generation; }
    /// Whether this update comes between two regular ones, since a client waits for its put.
    bool isExtraUpdate() const { return isExtraUpdate_; }
    void beginUpdate(bool isExtra) { isExtraUpdate_ = isExtra; }

private:
    friend class Pv;

    mutable Mutex mutex_;
    std::deque<Pv> entries_;
    std::map<std::string, Pv*> byName_;
    std::vector<Pv*> changes_;
    std::vector<Template> templates_;
    Pv* lastError_;
    std::uint64_t taken_ = 0;
    bool isExtraUpdate_ = false;
};

} // namespace rtloop
