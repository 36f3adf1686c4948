#include <rtloop/cblock/rtloopBlock.h>

#include <algorithm>
#include <cstdio>

#include <rtloop/engine/Block.h>
#include <rtloop/options/Names.h>

namespace rtloop {
namespace {

std::string orEmpty(const char* text) {
    return text ? text : "";
}

template <typename Entry>
std::vector<Entry> entriesOf(const Entry* list) {
    std::vector<Entry> entries;
    for (; list && list->name; ++list) {
        requireIdentifier(list->name, "port or parameter");
        entries.push_back(*list);
    }
    return entries;
}

class CBlock final : public Block {
public:
    explicit CBlock(const rtloopBlock& definition) : definition_(definition) {}

private:
    struct InputPort {
        Input input;
        std::size_t width = 0;
        /// Holds the copies of a scalar.
        std::vector<double> repeated;
    };

    void declare(Declaration& node) override {
        for (const rtloopPort& port : entriesOf(definition_.inputs)) {
            InputPort& input = inputs_.emplace_back(InputPort{{}, port.width, {}});
            InputSpec& spec = node.input(input.input, port.name, orEmpty(port.help)).width(port.width);
            if (port.width == 0 && inputs_.size() > 1)
                spec.matches(inputs_.front().input);
        }
        for (const rtloopPort& port : entriesOf(definition_.outputs)) {
            OutputSpec& spec = node.output(outputs_.emplace_back(), port.name, orEmpty(port.help));
            if (port.width != 0)
                outputs_.back().resize(port.width);
            else if (!inputs_.empty())
                spec.widthOf(inputs_.front().input);
        }
        for (const rtloopParameter& parameter : entriesOf(definition_.parameters)) {
            Spec spec = Spec::number(parameter.initial).unit(orEmpty(parameter.unit));
            if (parameter.min != 0 || parameter.max != 0)
                spec.range(parameter.min, parameter.max);
            withContext(std::string("the default of ") + parameter.name, [&] { spec.check(spec.initial()); });
            node.parameter(parameters_.emplace_back(), parameter.name, spec, orEmpty(parameter.help));
        }
        node.derive(numbers_, [this](const Values& values) { return checkedNumbers(values); });
    }

    std::vector<double> checkedNumbers(const Values& values) const {
        std::vector<double> numbers;
        numbers.reserve(parameters_.size());
        for (const Parameter& parameter : parameters_)
            numbers.push_back(values[parameter].number);
        if (const char* reason = definition_.check ? definition_.check(numbers.data()) : nullptr)
            throw Error(reason);
        return numbers;
    }

    void prepare(Setup& setup) override {
        width_ = inputs_.empty() ? 1 : inputs_.front().input.size();
        for (InputPort& port : inputs_)
            if (port.width == 0 && port.input.size() != width_)
                port.repeated.resize(width_);
        in_.resize(inputs_.size());
        out_.resize(outputs_.size());
        // operator new aligns it for any ordinary type.
        state_.resize(definition_.stateBytes + width_ * definition_.stateBytesPerElement);
        setup.keep(state_);
    }

    void step(const Cycle& cycle) override {
        for (std::size_t index = 0; index < in_.size(); ++index) {
            InputPort& port = inputs_[index];
            std::fill(port.repeated.begin(), port.repeated.end(), port.input.value());
            in_[index] = port.repeated.empty() ? port.input.data() : port.repeated.data();
        }
        for (std::size_t index = 0; index < out_.size(); ++index)
            out_[index] = outputs_[index].data();
        const rtloopCycle call{in_.data(), out_.data(), numbers_->data(), state_.data(), width_,
                               cycle.dt,   cycle.tick,  cycle.missed,     cycle.enabled};
        if (const char* cause = definition_.step(&call))
            trip(cause);
    }

    const rtloopBlock& definition_;
    std::deque<InputPort> inputs_;
    std::deque<Output> outputs_;
    std::deque<Parameter> parameters_;
    Derived<std::vector<double>> numbers_;
    std::vector<const double*> in_;
    std::vector<double*> out_;
    std::vector<char> state_;
    std::size_t width_ = 1;
};

} // namespace
} // namespace rtloop

int rtloopRegisterBlock(const rtloopBlock* block) {
    using namespace rtloop;
    try {
        if (block->version != RTLOOP_BLOCK_VERSION)
            throw Error("its version is " + std::to_string(block->version) + ", and this rtloop has " +
                        std::to_string(RTLOOP_BLOCK_VERSION) + ": set .version = RTLOOP_BLOCK_VERSION, and rebuild it");
        requireIdentifier(orEmpty(block->name), "block type");
        if (!block->step)
            throw Error(std::string(block->name) + " has no step function");
        registerNodeType({NodeKind::Block, block->name, orEmpty(block->help), [block] { return new CBlock(*block); }});
        return 0;
    } catch (const std::exception& error) {
        // This may run before main(), and so before Base's logging.
        std::fprintf(stderr, "rtloop: ERROR: a C block was not registered: %s\n", error.what());
        return -1;
    }
}
