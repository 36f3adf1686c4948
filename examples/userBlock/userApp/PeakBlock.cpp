#include <rtloop/engine/Block.h>

using namespace rtloop;

class PeakBlock final : public Block {
    void declare(Declaration& node) override {
        node.input(in_, "in", "Signal to watch");
        node.parameter(decay_, "decay", Spec::number(1).unit("s").positive(), "Time in which a peak falls to 1/e");
        // Elementwise, so that an input at its rail marks only its own channel.
        node.output(out_, "out", "Recent peak of the magnitude").widthOf(in_).flows(OutputSpec::Flow::Elementwise);
    }

    void prepare(Setup& setup) override {
        peaks_.resize(in_.size());
        setup.keep(peaks_);
    }

    void step(const Cycle& cycle) override {
        const double remains = std::exp(-cycle.dt / decay_);
        for (std::size_t i = 0; i < peaks_.size(); ++i) {
            if (std::isfinite(in_[i]))
                out_[i] = peaks_[i] = std::fmax(std::fabs(in_[i]), remains * peaks_[i]);
            else
                out_[i] = NAN; // fmax would hide it
        }
    }

    Input in_;
    Output out_;
    Parameter decay_;
    std::vector<double> peaks_;
};

RTLOOP_NODE_TYPE(PeakBlock, "peak", "Follows the peaks of a signal.");
