#include "Stage.h"

namespace rtloop {

class PickBlock final : public Stage {
    static constexpr std::size_t notPicked = SIZE_MAX;

    void declare(Declaration& node) override {
        node.input(in_, "in", "Vector to pick from");
        node.parameter(indices_, "index", Spec::indexList().length(1, mostChannels).required(),
                       "Elements, counted from 0; their number is fixed at set-up");
        declareOut(node, "Those elements, in that order");
        node.derive(places_, [this](const Values& values) {
            std::vector<std::size_t> places(in_.size(), notPicked);
            const std::vector<double>& indices = values[indices_].array();
            for (std::size_t place = 0; place < indices.size(); ++place)
                places[static_cast<std::size_t>(indices[place])] = place;
            return places;
        });
    }

    void prepare(Setup& setup) override {
        passBack(setup, in_);
        out_.resize(indices_.array().size());
        const Spec& spec = setup.specOf(indices_).spec.range(0, in_.size() - 1).length(out_.size(), out_.size());
        withContext("index", [&] { spec.check(indices_.value()); });
    }

    void step(const Cycle&) override {
        const std::vector<double>& indices = indices_.array();
        for (std::size_t i = 0; i < indices.size(); ++i)
            out_[i] = in_[static_cast<std::size_t>(indices[i])];
    }

    Reach reachThrough(std::size_t, std::size_t element) const noexcept override {
        const std::size_t place = (*places_)[element];
        return place == notPicked ? Reach() : reach(place);
    }

    Input in_;
    Parameter indices_;
    /// Where each element of the input goes.
    Derived<std::vector<std::size_t>> places_;
};

RTLOOP_NODE_TYPE(PickBlock, "pick", "Takes elements from a vector, in any order.");

} // namespace rtloop
