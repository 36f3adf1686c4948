#pragma once

#include <map>
#include <optional>

#include "Program.h"

namespace rtloop {

/// Collects what autosave restores, in any order, and decides which of it a loop starts with.
class Restoration {
public:
    /// What is known of one parameter.
    struct Saved {
        /// Its setpoint, which may have been held, refused or cut.
        std::optional<Value> asked;
        /// What the loop used. It goes before `asked`.
        std::optional<Value> used;
        /// What rounding took from an array.
        std::vector<double> remainders;
        /// For a manual value.
        std::optional<bool> wasDriven;
    };

    enum class Verdict {
        Restored,
        /// The script's value stays, and all is well.
        Outdated,
        /// The script's value stays, and somebody should know.
        Refused,
        /// The same, and the loop must not start by itself: the law may be one that has never run.
        Unsound
    };
    /// On a parameter whose saved value is not the script's.
    struct Decision {
        std::size_t parameter;
        Value saved;
        Verdict verdict;
        std::string reason;
    };

    explicit Restoration(const Program& program);

    Saved& of(std::size_t node, std::size_t parameter) { return saved_[node][parameter]; }
    /// The value that was most likely in use, by what has been restored so far.
    Value likeliest(std::size_t node, std::size_t parameter);

    /// Once for each node. `whyDetached` is empty unless it takes no values at all.
    std::vector<Decision> decide(std::size_t node, const std::string& whyDetached);
    /// For the log.
    std::string describe(std::size_t node, const Decision& decision) const;

private:
    const std::vector<Value>& script(std::size_t node) const { return program_.firstParameters().nodes[node]->values; }
    void judgeAlone(std::size_t node, Decision& decision);
    bool loosens(std::size_t node, std::size_t parameter, const std::vector<Value>& values) const;
    std::string whyUnfit(std::size_t node, const std::vector<Value>& values) const;
    std::vector<Value> judgeTogether(std::size_t node, std::vector<Decision>& decisions) const;

    const Program& program_;
    std::map<std::size_t, const NodeEntry*> beforeGuards_;
    std::map<std::size_t, std::map<std::size_t, Saved>> saved_; // by node, then parameter
};

} // namespace rtloop
