#pragma once

#include <rtloop/engine/Block.h>

namespace rtloop {

/// What lies behind one element of a signal, in that signal's own terms.
struct Reach {
    /// Beyond these, the device no longer follows.
    double min = -INFINITY;
    double max = INFINITY;
    /// The value that would leave the device where it is. NaN if that is not known.
    double present = NAN;
    /// Tells one device output from another. Null if the signal reaches none.
    const double* device = nullptr;
    /// A switch on the way has chosen another signal.
    bool bypassed = false;

    /// As seen from before a block that gives factor * in + offset.
    Reach before(double factor, double offset) const noexcept;
};

/// A block on the way from a controller to a device. Destinations are fixed at set-up; stages also pass back
/// what changes while the loop runs, such as the other terms of a sum.
class Stage : public Block {
protected:
    /// Declares the signal `out`.
    OutputSpec& declareOut(Declaration& node, const std::string& help);

    /// In prepare(): lets the block that gives `input` see through this one, by reachThrough(`port`, ...).
    void passBack(Setup& setup, const Input& input, std::size_t port = 0);

    /// Loop thread: what lies behind an element of `out`.
    Reach reach(std::size_t element) const noexcept {
        const Destination& direct = destinations_[element];
        const Reach own{direct.min, direct.max, direct.written ? *direct.written : NAN, direct.written};
        return routes_.empty() ? own : reachByRoutes(element, own);
    }

    /// Loop thread: what lies behind an element of an input. An earlier block asks, before this one has stepped.
    virtual Reach reachThrough(std::size_t /*port*/, std::size_t element) const noexcept { return reach(element); }

    Output out_;
    /// Whether `out` is a controller's, or comes from one through stages. Known after passBack().
    bool carriesControl_ = false;

private:
    struct Route {
        const Stage* next;
        std::size_t port;
        std::size_t first;
        std::size_t count;
    };

    Reach reachByRoutes(std::size_t element, const Reach& own) const noexcept;

    const Declaration* declaration_ = nullptr;
    Destinations destinations_;
    std::vector<Route> routes_;
    /// The stages that can see through this one, along the longest way.
    int depth_ = 0;
};

/// The width of the widest signal. Throws unless the others are as wide, or scalars.
std::size_t commonWidth(const InputList& inputs);

/// Refuses numbers for which `low` is above `high`. Signals can be checked only as the loop runs.
void requireOrdered(Declaration& node, const InputSpec& low, const InputSpec& high);

} // namespace rtloop
