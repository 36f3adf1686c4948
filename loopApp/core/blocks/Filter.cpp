#include "Filter.h"

namespace rtloop {

OutputSpec& Filter::declareSignals(Declaration& node, AtRest gain, const std::string& help) {
    period_ = toSeconds(node.loop.period());
    node.input(in_, "in", "Signal to filter");
    OutputSpec& out = node.output(out_, "out", help).widthOf(in_).flows(Flow::Elementwise);
    return gain == AtRest::Unity ? out.follows(in_) : out;
}

void Filter::prepare(Setup& setup) {
    keepArrays(setup, in_.size(), started_);
    setup.keep(haveAllStarted_);
}

void Filter::step(const Cycle& cycle) {
    const std::size_t width = out_.size();
    for (std::size_t i = 0; RTLOOP_RARELY(!haveAllStarted_) && i < width; ++i)
        if (!started_[i] && std::isfinite(in_[i]))
            fill(i, in_[i]);
    filter(cycle);
    if (RTLOOP_USUALLY(haveAllStarted_ && allFinite(out_.data(), width)))
        return;
    haveAllStarted_ = true;
    for (std::size_t i = 0; i < width; ++i) {
        started_[i] = std::isfinite(in_[i]) && std::isfinite(out_[i]);
        haveAllStarted_ &= started_[i] != 0;
        if (!started_[i])
            out_[i] = NAN;
    }
}

void Filter::relate(const Output&, std::size_t index, Relation& relation) const noexcept {
    const auto [gain, cycles] = response();
    relation.add(in_, index, gain);
    relation.settlesIn(cycles * period_);
}

void Filter::settle(const Output&, std::size_t index, const Rest& rest) noexcept {
    const double gain = response().gain;
    fill(index, gain == 0 ? rest.of(in_, index) : rest.of(out_, index) / gain);
}

} // namespace rtloop
