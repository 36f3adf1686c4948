#pragma once

#include <array>
#include <string>
#include <vector>

#include <postfix.h>

namespace rtloop {

/// What an expression reads and leaves behind.
struct CalcState {
    std::array<double, CALCPERFORM_NARGS> variables{};
    /// VAL
    double result = 0;
};

using Postfix = std::vector<char>;

/// Throws Error with Base's words.
Postfix toPostfix(const std::string& text);

/// Tells whether a result really depends on a variable that is not finite. Base's interpreter cannot: a comparison
/// turns NaN into a plausible 0 or 1. So the expression is taken apart at its conditions, and Base works out the parts.
class ExpressionUse {
public:
    /// A bit for each letter.
    using Letters = unsigned long;

    ExpressionUse() = default;
    /// `text` is in lower case, and Base has accepted it.
    explicit ExpressionUse(const std::string& text);

    /// Runs the expression. A result or an assignment that depends on a bad letter is NaN. Returns those letters.
    Letters evaluate(CalcState& state) const noexcept;

private:
    struct Part {
        enum class Kind { Plain, Choice, All, Any };

        Kind kind = Kind::Plain;
        Postfix code;
        /// Those that it reads outside its parts.
        Letters letters = 0;
        std::vector<Part> parts;
    };
    struct Statement {
        Part part;
        /// The letter that it assigns, or -1 for the result.
        int target;
    };

    static Part parse(const std::string& text);
    static Part parsePlain(const std::string& text);
    static double valueOf(const Part& part, CalcState state) noexcept;
    static Letters badOf(const Part& part, const CalcState& state) noexcept;

    std::vector<Statement> statements_;
};

} // namespace rtloop
