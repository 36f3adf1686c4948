#include "Foreseeable.h"
#include "Inputs.h"

namespace rtloop {

class SumBlock final : public Block, public FixedSlopes, public Foreseeable {
    void declare(Declaration& node) override {
        node.inputList(terms_, "in", "Terms: signals of one width, and scalars");
        node.parameter(weights_, "weights", Spec::array(std::vector<double>(terms_.size(), 1)),
                       "A factor for each term; by default 1. [1, -1] subtracts, and 0 masks a term")
            .bumpless();
        node.output(out_, "out", "Weighted sum").flows(Flow::Elementwise).timeless();
        // Any other weight may convert.
        std::vector<Declaration::Terminal> alike{out_};
        for (std::size_t term = 0; term < std::min(terms_.size(), weights_.array().size()); ++term)
            if (std::fabs(weights_.array()[term]) == 1)
                alike.emplace_back(terms_[term]);
        node.shareUnit(alike);
    }

    void prepare(Setup& setup) override {
        out_.resize(commonWidth(terms_));
        setup.specOf(weights_).spec.length(terms_.size(), terms_.size());
    }

    void step(const Cycle&) override {
        bool isFirst = true;
        const double* next = weights_.array().data();
        for (const Input& term : terms_)
            if (const double weight = *next++; weight != 0)
                useArrays(
                    term.size() == 1, [&](auto in) { add(weight, in, std::exchange(isFirst, false)); }, term.data());
        if (isFirst)
            std::fill_n(out_.data(), out_.size(), 0);
    }

    template <typename Elements>
    void add(double weight, Elements in, bool isFirst) noexcept {
        onVectors(out_.size(), [weight, in, isFirst, out = out_.data(), width = out_.size()] {
            RTLOOP_INDEPENDENT
            for (std::size_t i = 0; i < width; ++i)
                out[i] = (isFirst ? 0 : out[i]) + weight * in[i];
        });
    }

    Foreseen foresee(std::size_t index, const Values& values, const ForeseenSignals& signals) const override {
        Foreseen sum{0};
        const double* weight = values[weights_].array().data();
        for (const Input& term : terms_)
            sum = sum + signals.of(term, index).times({*weight++});
        return sum;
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
