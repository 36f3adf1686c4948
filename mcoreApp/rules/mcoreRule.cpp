#include "mcoreRule.h"

#include "mcorePattern.h"
#include "mcoreText.h"

namespace mcore {
namespace {

std::shared_ptr<regex_t> compile(const std::string& pattern) {
    requireModestPattern(pattern);
    auto expression = std::make_unique<regex_t>();
    if (const int error = regcomp(expression.get(), pattern.c_str(), REG_EXTENDED | REG_NOSUB)) {
        char cause[128];
        regerror(error, expression.get(), cause, sizeof cause);
        throw Refusal("the pattern \"" + pattern + "\" is invalid: " + cause +
                      ". Accepted: a POSIX extended regular expression, such as ^scan- or .*");
    }
    return {expression.release(), [](regex_t* compiled) {
                regfree(compiled);
                delete compiled;
            }};
}

} // namespace

Rule::Rule(const std::vector<std::string>& fields, const std::string& place, Warnings& warnings)
    : name(fields[0]), settings(parseSettings(fields[1], fields[2], fields[3], warnings)), pattern(fields[4]),
      origin((place.empty() ? "" : place + ": ") + "rule " + name), expression_(compile(pattern)) {
    if (name.empty())
        throw Refusal("the rule has no name");
    for (const std::string& field : {name, pattern})
        if (field.find("$(") != field.npos || field.find("${") != field.npos)
            throw Refusal("the macro in \"" + field + "\" was not expanded");
    if (pattern.empty())
        warnings.emplace_back("the pattern is empty, and so matches every thread. Write .* if that is meant.");
    else if (pattern.size() > 1 && pattern.front() == '"' && pattern.back() == '"')
        warnings.emplace_back("the quotes are part of the pattern, so it matches only a name that has them.");
}

bool Rule::matches(const std::string& threadName) const {
    return regexec(expression_.get(), threadName.c_str(), 0, nullptr, 0) == 0;
}

} // namespace mcore
