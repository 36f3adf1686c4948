#include "mcorePattern.h"

#include <algorithm>
#include <cctype>

#include "mcoreText.h"

namespace mcore {
namespace {

constexpr std::size_t longestWrittenOut = 4096;
constexpr std::size_t mostOptional = 64;
constexpr std::size_t deepest = 16;

/// A part of a pattern, with its repeats written out.
struct Cost {
    std::size_t length = 0;
    /// Places at which the text may match nothing. The library's work grows steeply with a run of them.
    std::size_t optional = 0;
    bool canBeEmpty = true;
};

class Estimate {
public:
    explicit Estimate(const std::string& pattern) : pattern_(pattern) {}

    Cost alternatives(std::size_t depth) {
        if (depth > deepest)
            refuse("has more than " + std::to_string(deepest) + " levels of parentheses");
        Cost all = sequence(depth);
        while (take('|')) {
            const Cost next = sequence(depth);
            all = checked({all.length + next.length + 1, std::max(all.optional, next.optional),
                           all.canBeEmpty || next.canBeEmpty});
            if (next.canBeEmpty)
                ++all.optional;
        }
        return all;
    }

private:
    [[noreturn]] void refuse(const std::string& cause) const {
        throw Refusal("the pattern \"" + pattern_.substr(0, 80) + "\" " + cause + ": write it more simply");
    }

    Cost checked(const Cost& cost) const {
        if (cost.length > longestWrittenOut || cost.optional > mostOptional)
            refuse("is too large with its repeats written out");
        return cost;
    }

    char next() const { return at_ < pattern_.size() ? pattern_[at_] : '\0'; }
    bool atRepeat() const { return std::string_view("*+?{").find(next()) != std::string_view::npos; }

    bool take(char wanted) {
        const bool found = next() == wanted;
        at_ += found ? 1 : 0;
        return found;
    }

    void skipPast(const std::string& closing) {
        const std::size_t end = pattern_.find(closing, at_);
        at_ = end == std::string::npos ? pattern_.size() : end + closing.size();
    }

    Cost sequence(std::size_t depth) {
        Cost all;
        while (next() != '\0' && next() != '|' && (next() != ')' || depth == 0)) {
            const Cost part = repeated(atom(depth));
            all = checked({all.length + part.length, all.optional + part.optional, all.canBeEmpty && part.canBeEmpty});
        }
        return all;
    }

    Cost atom(std::size_t depth) {
        if (take('(')) {
            const Cost inside = alternatives(depth + 1);
            take(')');
            return {inside.length + 2, inside.optional, inside.canBeEmpty};
        }
        if (take('^') || take('$'))
            return anchor;
        if (take('[')) {
            skipBracket();
            return {1, 0, false};
        }
        const bool isEscaped = take('\\');
        const char letter = next();
        ++at_;
        if (isEscaped && letter >= '1' && letter <= '9')
            refuse("has a back-reference, which an extended regular expression cannot");
        return isEscaped && std::string_view("bB<>`'").find(letter) != std::string_view::npos ? anchor
                                                                                              : Cost{1, 0, false};
    }

    void skipBracket() {
        take('^');
        take(']');
        while (next() != '\0' && !take(']')) {
            if (!take('['))
                ++at_;
            else if (const char kind = next(); take(':') || take('.') || take('='))
                skipPast({kind, ']'});
        }
    }

    std::size_t count() {
        std::size_t number = 0;
        for (; std::isdigit(static_cast<unsigned char>(next())); ++at_)
            number = std::min(10 * number + (next() - '0'), longestWrittenOut + 1);
        return number;
    }

    Cost repeated(const Cost& part) {
        if (!atRepeat())
            return part;
        std::size_t fewest = next() == '+' ? 1 : 0;
        std::size_t most = fewest + 1;
        const bool isQuestion = next() == '?';
        if (pattern_[at_++] == '{') {
            most = fewest = count();
            if (take(','))
                most = std::max(count(), fewest + 1);
            if (!take('}'))
                refuse("has a repeat that is not of the form {2} or {2,5}");
        }
        if (part.canBeEmpty && !isQuestion)
            refuse("repeats something that can be empty");
        const std::size_t copies = std::max<std::size_t>(most, 1);
        return repeated(checked(
            {copies * part.length + 1, copies * part.optional + most - fewest, part.canBeEmpty || fewest == 0}));
    }

    /// The library copies all that can follow one.
    static constexpr Cost anchor{1, 8, true};

    const std::string& pattern_;
    std::size_t at_ = 0;
};

} // namespace

void requireModestPattern(const std::string& pattern) {
    Estimate(pattern).alternatives(0);
}

} // namespace mcore
