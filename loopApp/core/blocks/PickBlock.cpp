#include "Foreseeable.h"
#include "Inputs.h"

namespace rtloop {

class PickBlock final : public Block, public FixedSlopes, public Foreseeable {
    void declare(Declaration& node) override {
        node.input(in_, "in", "Vector to pick from");
        node.parameter(indices_, "index", Spec::indexList().length(1, mostChannels).required(),
                       "Elements, counted from 0; their number is fixed at set-up")
            .bumpless();
        node.output(out_, "out", "Those elements, in that order").flows(Flow::Mixed).timeless();
        node.shareUnit({in_, out_});
        node.derive(places_, [this](const Values& values) {
            const std::vector<double>& indices = values[indices_].array();
            return std::vector<std::uint32_t>(indices.begin(), indices.end());
        });
    }

    void prepare(Setup& setup) override {
        out_.resize(indices_.array().size());
        const Spec& spec = setup.specOf(indices_).spec.range(0, in_.size() - 1).length(out_.size(), out_.size());
        withContext("index", [&] { spec.check(indices_.value()); });
    }

    void step(const Cycle&) override {
        const double* const in = in_.data();
        std::transform(places_->begin(), places_->end(), out_.data(), [in](std::uint32_t place) { return in[place]; });
    }

    Foreseen foresee(std::size_t index, const Values& values, const ForeseenSignals& signals) const override {
        return signals.of(in_, static_cast<std::size_t>(values[indices_].array()[index]));
    }

    void relate(const Output&, std::size_t index, Relation& relation) const noexcept override {
        relation.add(in_, (*places_)[index], 1);
    }

    Input in_;
    Output out_;
    Parameter indices_;
    Derived<std::vector<std::uint32_t>> places_;
};

RTLOOP_NODE_TYPE(PickBlock, "pick", "Takes elements from a vector, in any order.");

} // namespace rtloop
