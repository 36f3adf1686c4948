// How a block takes part in anti-windup and bumpless transfer. docs/reference/authors.md explains it.
#pragma once

#include <algorithm>
#include <cmath>

#include <rtloop/engine/Signal.h>

namespace rtloop {

/// The values that the signals would come to rest at, which the engine tries out. They start as the present ones.
class Rest {
public:
    double of(const Input& in, std::size_t index) const noexcept { return in[index] + shift(in.offset(index)); }
    double of(const Output& out, std::size_t index) const noexcept { return out[index] + shift(out.offset() + index); }

    /// For the engine. `deviations` may be null.
    explicit Rest(const double* deviations) noexcept : deviations_(deviations) {}

private:
    double shift(std::size_t offset) const noexcept { return deviations_ ? deviations_[offset] : 0; }

    const double* deviations_;
};

/// How one element of an output depends on the block's inputs. An input that it does not name is not used.
class Relation {
public:
    struct Term {
        /// Beyond these values of the input, the output no longer follows.
        Term& within(double low, double high) noexcept {
            lowest = low;
            highest = high;
            return *this;
        }

        std::size_t offset = 0;
        std::size_t count = 1;
        /// One for each element, or null if `slope` serves for all.
        const double* slopes = nullptr;
        double slope = 0;
        double lowest = -INFINITY;
        double highest = INFINITY;
        /// While a slew limit acts: where the output is. Otherwise NaN.
        double slewingAt = NAN;
        /// For now, no value of the input would change the output.
        bool isIgnored = false;
        /// It is not selected, and would pass unchanged if it were.
        bool standsBy = false;
    };

    /// What a controller says of itself.
    struct Control {
        /// The integral gain's magnitude, or 0 while it does not integrate.
        double rate = 0;
        /// What it integrated in this cycle.
        double increment = 0;
        /// The part of the output that goes with the error, such as the proportional term.
        double transient = 0;
        /// The part of that which is a derivative, whose noise must not get into the integral.
        double derivative = 0;
        /// Its own limits.
        double lowest = -INFINITY;
        double highest = INFINITY;
        /// False if it knows by itself where to start.
        bool isMovable = true;
        /// It could not integrate in this cycle, since its inputs are in doubt.
        bool isBlind = false;
        /// It is fading out a bump of its own.
        bool isFading = false;
    };

    /// The output moves by `slope` times what this element of the input does.
    Term& add(const Input& in, std::size_t index, double slope) noexcept {
        isKnown &= count_ < capacity_;
        Term& term = terms_[std::min(count_, capacity_)] = Term{in.offset(index)};
        count_ += count_ < capacity_ ? 1 : 0;
        term.slope = slope;
        return term;
    }
    /// The same for every element of the input. `slopes` must last until the cycle's end.
    void addAll(const Input& in, const double* slopes) noexcept {
        Term& term = add(in, 0, NAN);
        term.count = in.size();
        term.slopes = slopes;
    }

    /// The block has memory, and comes to rest at the sum of the slopes times the inputs. It has a settle().
    void settlesIn(double seconds) noexcept { lag = seconds; }
    /// For a block that is not linear: its output at `rest`.
    void gives(double value) noexcept { result = value; }
    /// The block is a controller, and has a shift().
    Control& controls() noexcept {
        isController = true;
        return control;
    }

    const Rest rest;
    /// False for a block that cannot say.
    bool isKnown = true;
    /// False if the output may come to rest elsewhere than the slopes say, or only later.
    bool isExact = true;
    /// It limits the slew rate. It has a settle(), too.
    bool slews = false;
    /// A constant is selected, which the outputs go to with no fade.
    bool isConstant = false;

    // The rest is for the engine.

    /// `terms` has room for one more than `capacity`.
    Relation(Rest trial, Term* terms, std::size_t capacity) noexcept
        : rest(trial), terms_(terms), capacity_(capacity) {}
    const Term* begin() const noexcept { return terms_; }
    const Term* end() const noexcept { return terms_ + count_; }
    void forgetTerms() noexcept { count_ = 0; }

    /// Below 0 without memory.
    double lag = -1;
    double result = NAN;
    bool isController = false;
    Control control;

private:
    Term* terms_;
    std::size_t capacity_;
    std::size_t count_ = 0;
};

/// Why a controller's output is shifted.
enum class Shift {
    /// While it is idle, to show where it would start from.
    Tracking,
    /// So that the outputs go on from where they are. The amount may be 0.
    TakeOver,
    /// To take back what a limit did not let through.
    Limit
};

/// What a controller learns from behind. It holds until it is told otherwise.
struct Restraint {
    /// False while nothing that it gives reaches an output, as behind a switch.
    bool inControl = true;
    /// 1 if it cannot go up, -1 if it cannot go down, or else 0.
    int side = 0;
    /// The value at which it meets that limit, or NaN if that is not known.
    double edge = NAN;
};

/// What a controller asks of the one before it, in a cascade.
struct Demand {
    /// False while it does not act on this input, as in manual mode.
    bool isHeeded = true;
    /// The value that would leave it nothing to do, or NaN if that is not known.
    double neutral = NAN;
    /// While it is limited: beyond these it cannot follow.
    double lowest = -INFINITY;
    double highest = INFINITY;
    /// It is limited, and cannot say in which direction of this input.
    bool isStuck = false;
    /// False for a controller that cannot say.
    bool isKnown = true;
};

/// Where the tone of a measurement has got to.
class Tone {
public:
    bool reaches(const Input& in, std::size_t index) const noexcept { return facts_[in.offset(index)] & reached; }

    /// For the engine.
    static constexpr std::uint8_t reached = 1;
    explicit Tone(const std::uint8_t* facts) noexcept : facts_(facts) {}

private:
    const std::uint8_t* facts_;
};

/// How an element has treated that tone in this cycle.
struct Regime {
    bool isLimited = false;
    /// Names the law that it followed, of several. A change spoils the measurement too.
    std::uint16_t branch = 0;
};

/// Where a block stands in the graph.
class Surroundings {
public:
    /// It depends on parameters alone.
    virtual bool isConstant(const Input& in) const = 0;
    /// Some of it comes from a controller.
    virtual bool isControlled(const Input& in) const = 0;
    /// It comes from this block or a later one.
    virtual bool comesLater(const Input& in) const = 0;
    /// The block's own output comes back to it, and passes no controller on the way.
    virtual bool closesRing(const Input& in) const = 0;
    /// It drives a device or a setpoint, and is no measurement for a controller or an interlock.
    virtual bool commands(const Output& out) const = 0;
    /// An interlock or a permit depends on it.
    virtual bool isWatched(const Output& out) const = 0;
    /// The engine asks relate() about this element, and tells a controller what lies behind it.
    virtual bool isGuided(const Output& out, std::size_t index) const = 0;
    /// The same, for some element of it.
    virtual bool isGuided(const Input& in) const = 0;

protected:
    ~Surroundings() = default;
};

} // namespace rtloop
