#pragma once

#include "Stage.h"

namespace rtloop {

/// Filters each element of `in`. A channel starts as if its first sample had always been there, so that starting
/// is no step. A sample that is not finite gives NaN, and the channel starts again with the next good one.
class Filter : public Stage {
protected:
    /// Whether a constant passes unchanged. Behind a controller, such a filter starts from the device's value
    /// on enable.
    enum class AtRest { Unity, Other };

    void declareSignals(Declaration& node, AtRest gain, const std::string& help);
    void prepare(Setup& setup) override;

    /// Makes a channel's past that of a constant input.
    virtual void settle(std::size_t channel, double value) noexcept = 0;
    /// Fills `out` from `in`.
    virtual void filter(const Cycle& cycle) noexcept = 0;

    Input in_;

private:
    void step(const Cycle& cycle) final;

    AtRest gain_ = AtRest::Other;
    std::vector<char> started_;
    bool wasEnabled_ = false;
};

} // namespace rtloop
