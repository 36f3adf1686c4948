#include "Saved.h"

#include <algorithm>

#include <rtloop/options/Numbers.h>

namespace rtloop {
namespace {

double unrounded(double saved, double script, const Spec& spec) {
    for (const double exact : {script, spec.lowest(), spec.highest()})
        if (saved == exact || (std::fabs(saved - exact) < 1e-13 * std::fabs(exact) && saved == asSaved(exact)))
            return exact;
    return saved;
}

} // namespace

std::vector<double> remaindersOf(const std::vector<double>& array) {
    std::vector<double> remainders;
    remainders.reserve(array.size());
    for (const double element : array)
        remainders.push_back(element - asSaved(element));
    return remainders;
}

Value withRemainders(const Value& saved, const std::vector<double>& remainders) {
    std::vector<double> array = saved.array();
    if (array.size() != remainders.size())
        return saved;
    for (std::size_t index = 0; index < array.size(); ++index)
        if (asSaved(array[index] + remainders[index]) == array[index])
            array[index] += remainders[index];
    return Value::of(std::move(array));
}

Value unrounded(const Value& saved, const Value& script, const Spec& spec) {
    if (spec.type() == Spec::Type::Text)
        return mayBeCut(saved.text) && script.text.rfind(saved.text, 0) == 0 ? script : saved;
    if (!saved.elements)
        return Value::of(unrounded(saved.number, script.number, spec));
    // An empty array is saved as one 0.
    if (script.array().empty() && saved.array() == std::vector{0.0})
        return script;
    std::vector<double> array = saved.array();
    for (std::size_t index = 0; index < array.size(); ++index)
        array[index] = unrounded(array[index], index < script.array().size() ? script.array()[index] : NAN, spec);
    return Value::of(std::move(array));
}

bool mayBeCut(const std::string& text) {
    // Saved as VAL, and as VAL$. The second counts the characters in the file, where some are escaped.
    constexpr std::size_t asString = 39, asLongString = 199, longestEscape = 4;
    std::size_t escaped = 0;
    for (const unsigned char c : text)
        escaped += c == '\\' || c == '"' || c == '\'' || (c >= '\a' && c <= '\r') ? 2
                   : c < ' ' || c > '~'                                           ? longestEscape
                                                                                  : 1;
    return text.size() == asString || text.size() == asLongString ||
           (text.size() < escaped && escaped + longestEscape > asLongString && text.size() < asLongString);
}

std::vector<double> toCodes(const std::string& text) {
    std::vector<double> codes;
    codes.reserve(text.size() + 1);
    for (const unsigned char c : text)
        codes.push_back(c);
    codes.push_back(0);
    return codes;
}

std::optional<std::string> fromCodes(const std::vector<double>& codes) {
    const auto isCharacter = [](double code) { return code >= 1 && code <= 255; };
    if (codes.empty() || codes.back() != 0 || !std::all_of(codes.begin(), codes.end() - 1, isCharacter))
        return std::nullopt;
    std::string text;
    for (std::size_t index = 0; index + 1 < codes.size(); ++index)
        text += static_cast<char>(static_cast<int>(codes[index]));
    return text;
}

} // namespace rtloop
