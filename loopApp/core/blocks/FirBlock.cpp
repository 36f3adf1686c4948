#include "ArrayFile.h"
#include "Filter.h"
#include "History.h"
#include "Kernels.h"

namespace rtloop {

class FirBlock final : public Filter {
    void declare(Declaration& node) override {
        declareSignals(node, AtRest::Other, "Filtered signal");
        const ArrayFile file(node, "file", "taps");
        file.requireVector();
        node.parameter(taps_, "taps", file.spec({1}).length(1, History::longest),
                       "Coefficients; the first is for the newest sample");
        history_.declare(node, "maxTaps", taps_.array().size());
    }

    void prepare(Setup& setup) override {
        Filter::prepare(setup);
        kernels_ = &chooseKernels();
        history_.prepare(setup, in_.size());
        setup.specOf(taps_).spec.length(1, std::min(history_.depth(), History::longest));
    }

    void settle(std::size_t channel, double value) noexcept override { history_.fill(channel, value); }

    void filter(const Cycle& cycle) noexcept override {
        history_.push(in_);
        const std::vector<double>& taps = taps_.array();
        const MatrixView<double> samples{history_.of(0), out_.size(), taps.size(), history_.stride()};
        kernels_->multiply(samples, taps.data(), out_.data(), sweepOf(cycle.tick));
    }

    const Kernels* kernels_ = nullptr;
    Parameter taps_;
    History history_;
};

RTLOOP_NODE_TYPE(FirBlock, "fir", "A finite impulse response filter.");

} // namespace rtloop
