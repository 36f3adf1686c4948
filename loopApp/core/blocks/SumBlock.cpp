#include "Inputs.h"

namespace rtloop {

class SumBlock final : public Block {
    void declare(Declaration& node) override {
        node.inputList(terms_, "in", "Terms: signals of one width, and scalars");
        node.parameter(weights_, "weights", Spec::array(std::vector<double>(terms_.size(), 1)),
                       "A factor for each term; by default 1. [1, -1] subtracts, and 0 masks a term")
            .bumpless();
        node.output(out_, "out", "Weighted sum").flows(Flow::Elementwise).timeless();
    }

    void prepare(Setup& setup) override {
        out_.resize(commonWidth(terms_));
        setup.specOf(weights_).spec.length(terms_.size(), terms_.size());
    }

    void step(const Cycle&) override {
        const std::size_t width = out_.size();
        double* __restrict const out = out_.data();
        const double* next = weights_.array().data();
        std::fill_n(out, width, 0);
        for (const Input& term : terms_) {
            const double weight = *next++;
            const double* const in = term.data();
            if (weight == 0)
                continue;
            if (term.size() == width)
                for (std::size_t i = 0; i < width; ++i)
                    out[i] += weight * in[i];
            else
                for (std::size_t i = 0; i < width; ++i)
                    out[i] += weight * in[0];
        }
    }

    void relate(const Output&, std::size_t index, Relation& relation) const noexcept override {
        const double* next = weights_.array().data();
        for (const Input& term : terms_)
            if (const double weight = *next++; weight != 0)
                relation.add(term, index, weight);
    }

    InputList terms_;
    Output out_;
    Parameter weights_;
};

RTLOOP_NODE_TYPE(SumBlock, "sum", "Adds or subtracts signals.");

} // namespace rtloop
