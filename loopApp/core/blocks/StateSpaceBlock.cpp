#include <algorithm>

#include <rtloop/engine/Block.h>
#include <rtloop/options/Numbers.h>

#include "ArrayFile.h"
#include "Kernels.h"
#include "Poles.h"
#include "WhileDisabled.h"

namespace rtloop {

class StateSpaceBlock final : public Block {
    static constexpr std::size_t mostStates = 128;
    static constexpr std::size_t mostPorts = 512;

    void declare(Declaration& node) override {
        node.input(in_, "in", "Input vector, u");
        const auto matrix = [&](Parameter& target, const std::string& name, std::size_t most, const char* help) {
            const ArrayFile& file = files_.emplace_back(node, name + "File", name);
            Spec spec = file.spec().length(name == "d" ? 0 : 1, most);
            node.parameter(target, name, file.given() || name == "d" ? spec : spec.required(), help);
        };
        matrix(a_, "a", mostStates * mostStates, "States by states, row by row");
        matrix(b_, "b", mostStates * mostPorts, "States by inputs, row by row");
        matrix(c_, "c", mostPorts * mostStates, "Outputs by states, row by row");
        matrix(d_, "d", mostPorts * mostPorts, "Outputs by inputs, row by row; zeros if left out");
        whileDisabled_ = declareWhileDisabled(node, "the state");
        if (!node.option("allowUnstable", Spec::flag(), "Accept poles outside the unit circle").flag())
            node.check([this](const Values& values) { requireStable(values[a_].array()); });
        node.output(out_, "out", "c x + d u");
        node.output(shownState_, "state", "The state x that gave the output").isVector = true;
    }

    void requireStable(const std::vector<double>& a) const {
        // Integrators are welcome, and rounding moves a double pole at 1 by about 1e-8.
        if (const double radius = spectralRadius(a, state_.size()); radius > 1 + 1e-7)
            throw Error("the system is unstable: a has a pole at radius " + formatNumber(radius) +
                        ". Accepted: a discrete-time system with poles up to radius 1, or any with allowUnstable=1.");
    }

    void prepare(Setup& setup) override {
        const std::size_t states = std::llround(std::sqrt(a_.array().size()));
        const std::size_t inputs = in_.size();
        if (!files_[0].given() && states * states != a_.array().size())
            throw Error("a has " + std::to_string(a_.array().size()) + " numbers, which is no square matrix");
        const std::size_t outputs = std::max<std::size_t>(c_.array().size() / states, 1);
        if (states > mostStates || inputs > mostPorts || outputs > mostPorts)
            throw Error("it is too large. Accepted: up to 128 states, 512 inputs and 512 outputs.");
        const auto shape = [&](std::size_t index, const Parameter& matrix, std::size_t rows, std::size_t columns,
                               const char* meaning) {
            files_[index].requireShape(rows, columns, meaning);
            fixLength(setup, matrix, rows * columns);
        };
        shape(0, a_, states, states, "states by states");
        shape(1, b_, states, inputs, "states by inputs");
        shape(2, c_, outputs, states, "outputs by states");
        shape(3, d_, outputs, inputs, "outputs by inputs");
        files_.clear();
        kernels_ = &chooseKernels();

        out_.resize(outputs);
        shownState_.resize(states);
        state_.resize(states);
        fromInput_.resize(std::max(states, outputs));
        setup.keep(state_);
    }

    void step(const Cycle& cycle) override {
        if (!cycle.enabled && whileDisabled_ == WhileDisabled::Reset)
            std::fill(state_.begin(), state_.end(), 0);
        std::copy(state_.begin(), state_.end(), shownState_.data());
        combine(c_, d_, out_.data(), out_.size());
        // A bad sample gives NaN in its own cycle, and leaves the state as it was.
        const bool inputIsGood =
            std::all_of(in_.data(), in_.data() + in_.size(), [](double u) { return std::isfinite(u); });
        if (inputIsGood && (cycle.enabled || whileDisabled_ == WhileDisabled::Run))
            combine(a_, b_, state_.data(), state_.size());
    }

    void combine(const Parameter& ofState, const Parameter& ofInput, double* result, std::size_t rows) noexcept {
        kernels_->multiply({ofState.array().data(), rows, state_.size()}, shownState_.data(), result, Sweep::Down);
        kernels_->multiply({ofInput.array().data(), rows, in_.size()}, in_.data(), fromInput_.data(), Sweep::Down);
        for (std::size_t row = 0; row < rows; ++row)
            result[row] = flushed(result[row] + fromInput_[row]);
    }

    const Kernels* kernels_ = nullptr;
    Input in_;
    Output out_, shownState_;
    Parameter a_, b_, c_, d_;
    std::deque<ArrayFile> files_;
    WhileDisabled whileDisabled_ = WhileDisabled::Reset;
    std::vector<double> state_, fromInput_;
};

RTLOOP_NODE_TYPE(StateSpaceBlock, "statespace",
                 "A discrete-time system of up to 128 states: `out` is c x + d u, and the next x is a x + b u.");

} // namespace rtloop
