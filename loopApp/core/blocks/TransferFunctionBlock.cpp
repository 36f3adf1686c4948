#include "Realisation.h"
#include "Sampling.h"
#include "StateSpaceLaw.h"

namespace rtloop {

class TransferFunctionBlock final : public StateSpaceLaw {
    void declare(Declaration& node) override {
        declareInput(node, "Input, such as the error; each element is a channel of its own");
        const Spec coefficients = Spec::array().length(1, Realisation::highestOrder + 1).required();
        node.parameter(numerator_, "numerator", coefficients, "Numerator, in descending powers of s or z").bumpless();
        node.parameter(denominator_, "denominator", coefficients,
                       "Denominator, in descending powers; leading zeros leave room for a higher order later")
            .bumpless();
        node.parameter(derivativeFrequency_, "derivativeFrequency", Spec::number(0).unit("Hz").atLeast(0),
                       "Corner of the derivative filter, for a function of s with one more zero than poles")
            .bumpless();
        sampling_ = {node, Sampling::spec().required()};
        declareRest(node, "The input, through the transfer function");
    }

    void prepare(Setup& setup) override {
        const std::size_t filters = derivativeFrequency_ > 0 && sampling_.isContinuous() ? 1 : 0;
        room_ = std::max<std::size_t>(denominator_.array().size() - 1 + filters, 1);
        if (room_ * in_.size() > mostStates)
            throw Error(std::to_string(in_.size()) + " channels of order " + std::to_string(room_) +
                        " are too many. Accepted: up to 128 states in all. pid and biquad take wider signals.");
        prepareFor(setup, room_ * in_.size(), in_.size());
    }

    Design designOf(const Values& values) const override {
        const Realisation realised({values[numerator_].array(), values[denominator_].array()},
                                   !sampling_.isContinuous(), values[derivativeFrequency_].number);
        if (realised.system.a.rows > room_)
            throw Error("its order would be " + std::to_string(realised.system.a.rows) +
                        ", and the script left room for " + std::to_string(room_) +
                        ". Zeros in front of the script's denominator leave more.");
        const LinearSystem one = sampling_.discrete(realised.system);
        return {{forEachChannel(one.a, room_, room_), forEachChannel(one.b, room_, 1), forEachChannel(one.c, 1, room_),
                 forEachChannel(one.d, 1, 1)},
                realised.form};
    }

    /// Repeats it along the diagonal, filled up with zeros to this size.
    Dense forEachChannel(const Dense& matrix, std::size_t rows, std::size_t columns) const {
        Dense all(rows * in_.size(), columns * in_.size());
        for (std::size_t channel = 0; channel < in_.size(); ++channel)
            for (std::size_t row = 0; row < matrix.rows; ++row)
                std::copy_n(matrix[row], matrix.columns, all[channel * rows + row] + channel * columns);
        return all;
    }

    Parameter numerator_, denominator_, derivativeFrequency_;
    Sampling sampling_;
    /// The states of each channel.
    std::size_t room_ = 0;
};

RTLOOP_NODE_TYPE(TransferFunctionBlock, "transferfunction",
                 "A transfer function in s or z, of up to order 32. With an integrator it is a controller.");

} // namespace rtloop
