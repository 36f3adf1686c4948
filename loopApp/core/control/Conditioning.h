#pragma once

#include "LeastMove.h"

namespace rtloop {

/// A filter that has followed a controller beyond a limit would keep the output there after the controller has left.
/// So it is set, once, as if the controller had only ever gone as far as the limit. No output can tell.
class Conditioning {
public:
    Conditioning(RestModel& model, LeastMove& solver, const Circuits& circuits);

    /// After the model has taken up a circuit.
    void begin() noexcept { std::fill_n(pushed_.begin(), model_.size(), 0); }
    /// The controllers are still integrating into a limit on this element.
    void notePush(std::size_t place, Marks side) noexcept {
        pushed_[place] |= side;
        model_.element(place).state->pushedSides |= side;
    }
    /// The model holds the controllers' moves of this cycle, and is left with them.
    void catchUp(const Circuit& circuit) noexcept;

private:
    template <typename Visit>
    void forEachLimit(const Circuit& circuit, Visit visit) noexcept;
    double edgeBehind(std::uint32_t place, double lowest, double highest) const noexcept;
    void weigh() noexcept;
    void moveToEdges(const Circuit& circuit) noexcept;
    bool stepToEdges() noexcept;
    void findVisible(const Circuit& circuit) noexcept;

    RestModel& model_;
    LeastMove& solver_;
    /// In this cycle.
    std::vector<Marks> pushed_;
    std::vector<double> moves_;
    /// Where each element should come to rest, or NaN.
    std::vector<double> edges_;
    std::vector<double> weights_;
    std::vector<bool> isVisible_;
};

} // namespace rtloop
