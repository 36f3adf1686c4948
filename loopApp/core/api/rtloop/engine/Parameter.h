// What users can change while a loop runs. A node sees a change between two cycles, never within one.
#pragma once

#include <cstdint>

#include <rtloop/options/Spec.h>

namespace rtloop {

class Parameter {
public:
    operator double() const noexcept { return number_; }
    bool on() const noexcept { return number_ != 0; }
    template <typename Enum>
    Enum choice() const noexcept {
        return static_cast<Enum>(static_cast<int>(number_));
    }
    /// Do not keep the reference beyond the cycle.
    const std::vector<double>& array() const noexcept { return value_->array(); }
    /// For declare() and prepare(): the value from the startup script.
    const Value& value() const noexcept { return *value_; }
    /// True in the first cycle after a write, even of the value that it had.
    bool written() const noexcept { return written_; }
    /// Its place among the node's parameters.
    std::size_t index() const noexcept { return index_; }

private:
    friend class Declaration;
    friend class Program;

    void assign(const Value& value) noexcept {
        number_ = value.number;
        value_ = &value;
        writes_ = value.writes;
        changes_ = value.changes;
    }

    double number_ = 0;
    const Value* value_ = nullptr;
    std::uint16_t writes_ = 0;
    std::uint16_t changes_ = 0;
    bool written_ = false;
    /// Other threads read it, so it shares no bit field with what the loop writes.
    std::uint32_t index_ = 0;
};

/// A PV that asks a node to do something once. Hold does not delay it.
class Button {
public:
    /// Whether it was pressed since the last call.
    bool pressed() noexcept {
        const bool changed = presses_ != seen_;
        seen_ = presses_;
        return changed;
    }

private:
    friend class Declaration;
    Parameter presses_;
    double seen_ = 0;
};

/// A node's parameters as they would be after a write, for checks and derivations outside the loop thread.
class Values {
public:
    explicit Values(const std::vector<Value>& values) : values_(values) {}
    const Value& operator[](const Parameter& parameter) const { return values_[parameter.index()]; }

private:
    const std::vector<Value>& values_;
};

/// Something costly that follows from the parameters, such as a filter's coefficients. It is worked out outside
/// the loop thread, and arrives in the same cycle as they do. Do not keep a reference beyond the cycle.
template <typename Result>
class Derived {
public:
    const Result& operator*() const noexcept { return *static_cast<const Result*>(result_); }
    const Result* operator->() const noexcept { return &**this; }

private:
    friend class Declaration;
    const void* result_ = nullptr;
};

} // namespace rtloop
