// A node's ends of the wires. All signals of a loop lie in one array of doubles.
#pragma once

#include <cstddef>
#include <deque>
#include <vector>

namespace rtloop {

class Input {
public:
    /// Known from prepare() on. It is 0 for an optional input that is not wired.
    std::size_t size() const noexcept { return size_; }
    bool wired() const noexcept { return size_ != 0; }

    /// A scalar gives its one value at every index.
    double operator[](std::size_t index) const noexcept { return data_[index & indexMask_]; }
    double value() const noexcept { return *data_; }
    const double* data() const noexcept { return data_; }

private:
    friend class Wiring;
    const double* data_ = nullptr;
    std::size_t size_ = 0;
    std::size_t indexMask_ = 0;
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
    void set(double value) noexcept { *data_ = value; }
    double* data() noexcept { return data_; }

    /// Where it lies in Published::signals.
    std::size_t offset() const noexcept { return offset_; }

private:
    friend class Wiring;
    double* data_ = nullptr;
    std::size_t size_ = 1;
    std::size_t offset_ = 0;
};

/// The device output that one element of a block's output ends up at.
struct Destination {
    double min;
    double max;
    /// What was last written there: the safe value while the loop is disabled. NaN if nothing has been.
    const double* written;
};

/// One for each element. Where an element reaches no device, the limits are infinite and `written` is null.
using Destinations = std::vector<Destination>;

} // namespace rtloop
