// A node's ends of the wires. All signals of a loop lie in one array of doubles, with their status beside it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include <rtloop/rt/FixedText.h>

namespace rtloop {

/// An element's status in one cycle: a set of Mark's bits, and 0 if it is good. An invalid element is NaN.
using Marks = std::uint8_t;

struct Mark {
    /// At a rail: the true value may be higher, or lower.
    static constexpr Marks high = 1, low = 2;
    /// Beside `high` or `low`: that is only the likelier side.
    static constexpr Marks eitherWay = 4;
    /// An old value, or a stand-in for one that did not come.
    static constexpr Marks stale = 8;
    /// A placeholder. An output that is given it stays where it is.
    static constexpr Marks unready = 16;
    /// It has just jumped, as at a change of source or gain, and the outputs should not.
    static constexpr Marks jump = 32;
    /// It has just jumped, as a dropped permit does, and the outputs must follow at once.
    static constexpr Marks cut = 64;
    /// Only on what was written to a device: the law asked for something else.
    static constexpr Marks limited = 128;

    static constexpr Marks rail = high | low | eitherWay;
    static constexpr Marks events = jump | cut;

    /// Those of `slope` times an element. With a slope of 0 or NaN, the side of a rail is not known.
    static constexpr Marks through(Marks marks, double slope) noexcept {
        if (slope > 0 || (marks & rail) == 0)
            return marks;
        return slope < 0 ? (marks & ~(high | low)) | (marks & high ? low : 0) | (marks & low ? high : 0)
                         : marks | eitherWay;
    }
};

inline Marks allMarksOf(const Marks* first, std::size_t count) noexcept {
    Marks all = 0;
    for (std::size_t index = 0; index < count; ++index)
        all |= first[index];
    return all;
}

/// What the inputs and outputs of one program share. Nodes reach it only through those.
class SignalStore {
public:
    void mark(std::size_t offset, Marks added) noexcept {
        marks[offset] |= added;
        anyMarked |= added != 0;
        anyEvent |= (added & Mark::events) != 0;
    }

    /// As in ": it arose at daq.ai3". Empty if the NaN arose right at `offset`, unless `evenHere`.
    virtual FixedText originOfNan(std::size_t offset, bool evenHere) const noexcept = 0;
    /// As in " (SR:BPM3:X)". Empty for an element without a name.
    virtual FixedText bracketedName(std::size_t offset) const noexcept = 0;
    virtual void noteLimit(std::size_t offset) noexcept = 0;

    bool anyMarked = false;
    bool anyEvent = false;
    double* values = nullptr;
    Marks* marks = nullptr;

protected:
    ~SignalStore() = default;
};

class Input {
public:
    /// Known from prepare() on. It is 0 for an optional input that is not wired.
    std::size_t size() const noexcept { return size_; }
    bool wired() const noexcept { return size_ != 0; }

    /// A scalar gives its one value at every index.
    double operator[](std::size_t index) const noexcept { return data_[index & indexMask_]; }
    double value() const noexcept { return *data_; }
    const double* data() const noexcept { return data_; }

    /// False if every element is good. It is one test, whatever the width.
    bool mayBeMarked() const noexcept { return store_->anyMarked; }
    Marks marks(std::size_t index) const noexcept { return store_->marks[offset(index)]; }
    const Marks* marks() const noexcept { return store_->marks + offset(); }
    /// Those of all its elements together.
    Marks allMarks() const noexcept { return mayBeMarked() && wired() ? allMarksOf(marks(), size_) : 0; }
    /// For the end of a trip's message. Empty if the NaN arose in this very element, unless `evenHere`.
    FixedText originOfNan(std::size_t index, bool evenHere = false) const noexcept {
        return store_->originOfNan(offset(index), evenHere);
    }

    /// For a trip's message, behind the signal: the facility's name of an element, in brackets, if it has one.
    FixedText bracketedName(std::size_t index) const noexcept { return store_->bracketedName(offset(index)); }

    /// From fitIn() on: it is what was written to a device, and so has changed by afterCycle().
    bool isWritten() const noexcept { return isWritten_; }

    /// Where an element lies among the loop's signals.
    std::size_t offset(std::size_t index = 0) const noexcept { return data_ + (index & indexMask_) - store_->values; }

private:
    friend class Wiring;
    const double* data_ = nullptr;
    std::size_t size_ = 0;
    std::size_t indexMask_ = 0;
    const SignalStore* store_ = nullptr;
    bool isWritten_ = false;
};

/// Several signals in one option, as in "in=daq.ai0,ctl.out".
using InputList = std::deque<Input>;

class Output {
public:
    std::size_t size() const noexcept { return size_; }
    /// In declare() or prepare(). The width is 1 otherwise.
    void resize(std::size_t width) noexcept { size_ = width; }

    /// A value stays until it is written again, and starts at 0. NaN marks it INVALID.
    double& operator[](std::size_t index) noexcept { return data_[index]; }
    double operator[](std::size_t index) const noexcept { return data_[index]; }
    void set(double value) noexcept { *data_ = value; }
    double* data() noexcept { return data_; }

    /// In read() or step(): adds to an element's status, for this cycle.
    void mark(std::size_t index, Marks marks) noexcept { store_->mark(offset_ + index, marks); }
    /// In step() or afterCycle(): a limit of the block's own acts on this element. Block::relate() is then asked for
    /// it.
    void noteLimit(std::size_t index) noexcept { store_->noteLimit(offset_ + index); }

    /// From fitIn() on: how many inputs read it. One that none reads may be filled in by afterCycle().
    std::size_t readers() const noexcept { return readers_; }

    /// Where it lies among the loop's signals, and so in Published::signals.
    std::size_t offset() const noexcept { return offset_; }

private:
    friend class Wiring;
    double* data_ = nullptr;
    std::size_t size_ = 1;
    std::size_t offset_ = 0;
    SignalStore* store_ = nullptr;
    std::size_t readers_ = 0;
};

} // namespace rtloop
