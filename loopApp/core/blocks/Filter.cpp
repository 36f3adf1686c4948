#include "Filter.h"

namespace rtloop {

void Filter::declareSignals(Declaration& node, AtRest gain, const std::string& help) {
    gain_ = gain;
    node.input(in_, "in", "Signal to filter");
    OutputSpec& out = declareOut(node, help).widthOf(in_);
    if (gain == AtRest::Unity)
        out.follows(in_);
}

void Filter::prepare(Setup& setup) {
    if (gain_ == AtRest::Unity)
        passBack(setup, in_);
    started_.resize(in_.size());
    setup.keep(started_);
    setup.keep(wasEnabled_);
}

void Filter::step(const Cycle& cycle) {
    // Not for a measurement that also goes to a device: its other readers would see a jump.
    const bool takesOver = carriesControl_ && cycle.enabled && !wasEnabled_;
    wasEnabled_ = cycle.enabled;
    for (std::size_t i = 0; i < started_.size(); ++i) {
        if (const double present = takesOver ? reach(i).present : NAN; std::isfinite(present))
            settle(i, present);
        else if (!started_[i] && std::isfinite(in_[i]))
            settle(i, in_[i]);
    }
    filter(cycle);
    for (std::size_t i = 0; i < started_.size(); ++i) {
        started_[i] = std::isfinite(in_[i]) && std::isfinite(out_[i]);
        if (!started_[i])
            out_[i] = NAN;
    }
}

} // namespace rtloop
