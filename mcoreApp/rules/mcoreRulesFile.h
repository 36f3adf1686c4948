#pragma once

#include "mcoreRule.h"

namespace mcore {

struct RulesFile {
    std::vector<Rule> rules;
    /// Errors and warnings, each with the file and line.
    std::vector<std::string> messages;
    unsigned skipped = 0;
};

/// Throws Refusal only if the file as a whole cannot be read.
RulesFile readRulesFile(const std::string& path);
/// The same, for the bytes of the file at `path`.
RulesFile parseRules(std::string_view bytes, const std::string& path);

} // namespace mcore
