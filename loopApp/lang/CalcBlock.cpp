#include <array>

#include <postfix.h>

#include <rtloop/engine/Block.h>
#include <rtloop/options/Names.h>

#include "Stage.h"
#include "WhileDisabled.h"

namespace rtloop {

/// Base's own compiler and interpreter do the work. The language has no loops, so the time is bounded.
class CalcBlock final : public Block {
    /// Later versions of Base know more, but the block is the same everywhere.
    static constexpr std::size_t letters = 12;

    struct Program {
        std::vector<char> code;
        /// A bit for each letter that it reads.
        unsigned long reads = 0;
        /// It asks ISNAN or FINITE, and so says itself what a bad input gives.
        bool handlesNan = false;
    };
    struct Memory {
        std::array<double, CALCPERFORM_NARGS> variables{};
        double result = 0;
    };

    void declare(Declaration& node) override {
        for (std::size_t letter = 0; letter < letters; ++letter) {
            const std::string name(1, static_cast<char>('a' + letter));
            const std::string variable(1, static_cast<char>('A' + letter));
            node.input(inputs_[letter], name, "The variable " + variable).optional();
        }
        node.parameter(expression_, "expr", Spec::text().length(1, 255).required(),
                       "Expression, as in the calc record; quote it if it has spaces");
        whileDisabled_ = declareWhileDisabled(node, "VAL and assigned variables");
        node.output(out_, "out", "Value of the expression");
        node.derive(program_, [this](const Values& values) {
            const std::string& text = values[expression_].text;
            return withContext("\"" + text + "\"", [&] { return compile(text); });
        });
    }

    static std::vector<char> toPostfix(const std::string& text) {
        std::vector<char> code(INFIX_TO_POSTFIX_SIZE(text.size() + 1) + sizeof(double));
        short error = 0;
        if (postfix(text.c_str(), code.data(), &error) != 0)
            throw Error(calcErrorStr(error));
        return code;
    }

    Program compile(const std::string& text) const {
        toPostfix(text);
        const std::string lower = lowerCase(text);
        if (lower.find("rndm") != lower.npos)
            throw Error("RNDM shares its state with the whole IOC, and could not be replayed: wire in a generator");
        // Base would end the process on -2147483648 % -1. The divisor's sign has no effect on a remainder.
        Program program{toPostfix(joined(split(text, '%'), "% ABS "))};
        program.handlesNan = lower.find("isnan") != lower.npos || lower.find("finite") != lower.npos;
        unsigned long assigns = 0;
        calcArgUsage(program.code.data(), &program.reads, &assigns);
        for (std::size_t letter = 0; letter < CALCPERFORM_NARGS; ++letter)
            if (((program.reads & ~assigns) >> letter & 1) != 0 && !isWired(letter))
                throw Error(std::string(1, static_cast<char>('A' + letter)) +
                            " has no value: give the block that input in the startup script, or assign it with :=");
        return program;
    }

    bool isWired(std::size_t letter) const noexcept { return letter < letters && inputs_[letter].wired(); }

    void prepare(Setup& setup) override {
        InputList wired;
        for (const Input& input : inputs_)
            if (input.wired())
                wired.push_back(input);
        out_.resize(commonWidth(wired));
        memories_.resize(out_.size());
        setup.keep(memories_);
    }

    void step(const Cycle& cycle) override {
        for (std::size_t i = 0; i < memories_.size(); ++i) {
            if (!cycle.enabled && whileDisabled_ == WhileDisabled::Reset)
                memories_[i] = {};
            Memory memory = memories_[i];
            const bool isGood =
                load(memory, i) && calcPerform(memory.variables.data(), &memory.result, program_->code.data()) == 0;
            out_[i] = isGood ? memory.result : NAN;
            if (std::isfinite(out_[i]) && (cycle.enabled || whileDisabled_ == WhileDisabled::Run))
                memories_[i] = memory;
        }
    }

    /// A comparison would turn NaN into a plausible 0 or 1, so such an input is refused here.
    bool load(Memory& memory, std::size_t element) const noexcept {
        bool isGood = true;
        for (std::size_t letter = 0; letter < letters; ++letter) {
            if (!isWired(letter))
                continue;
            const double value = memory.variables[letter] = inputs_[letter][element];
            isGood = isGood && (std::isfinite(value) || (program_->reads >> letter & 1) == 0);
        }
        return isGood || program_->handlesNan;
    }

    std::array<Input, letters> inputs_;
    Parameter expression_;
    Derived<Program> program_;
    Output out_;
    WhileDisabled whileDisabled_ = WhileDisabled::Reset;
    std::vector<Memory> memories_;
};

RTLOOP_NODE_TYPE(CalcBlock, "calc",
                 "Works out an expression of the calc record, for each element. An input that it reads and that is "
                 "not finite gives NaN, unless the expression uses ISNAN or FINITE. RNDM is refused.");

} // namespace rtloop
