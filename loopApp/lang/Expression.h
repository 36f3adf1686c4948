#pragma once

#include "ExpressionUse.h"

namespace rtloop {

/// An expression of the calc record, compiled by Base. The language has no loops, so the time is bounded.
class Expression {
public:
    using Letters = ExpressionUse::Letters;
    /// Later versions of Base know more, but the block is the same everywhere.
    static constexpr std::size_t letters = 12;
    /// What the loop offers beside the inputs. Each takes the place of a letter that is not used.
    enum Word { cappedDt, dt, time, enabled, words };

    /// Throws Error.
    Expression(const std::string& text, Letters wired);

    /// The result, or an assignment, is NaN if it depends on a variable that is not finite. Returns those variables.
    Letters evaluate(CalcState& state) const noexcept;

    static constexpr bool has(Letters set, std::size_t letter) noexcept { return (set >> letter & 1) != 0; }

    /// The inputs that it reads.
    Letters inputs = 0;
    /// The letters that it carries from one cycle to the next. VAL is another memory.
    Letters remembered = 0;
    bool readsVal = false;
    bool readsTheLoop = false;
    /// It may take no notice of an input, as with MIN or a condition.
    bool branches = false;
    /// The letter that stands for each word, or -1.
    std::array<int, words> letterOf{-1, -1, -1, -1};

    bool remembers() const noexcept { return readsVal || remembered != 0; }

private:
    std::string substituteWords(const std::string& text, Letters wired);

    Postfix code_;
    ExpressionUse use_;
    Letters reads_ = 0;
};

} // namespace rtloop
