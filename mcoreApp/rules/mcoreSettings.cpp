#include "mcoreSettings.h"

#include <cctype>
#include <strings.h>

#include <epicsThread.h>

#include "mcorePlacement.h"
#include "mcoreText.h"

namespace mcore {
namespace {

bool isGiven(const std::string& field) {
    return !field.empty() && field != "*";
}

/// Only the first letter counts, as in MCoreUtils.
int parsePolicy(const std::string& text, Warnings& warnings) {
    const std::string_view prefix = "SCHED_";
    const std::string name = text.substr(strncasecmp(text.c_str(), "SCHED_", prefix.size()) == 0 ? prefix.size() : 0);
    for (const int policy : {SCHED_OTHER, SCHED_FIFO, SCHED_RR, SCHED_BATCH, SCHED_IDLE}) {
        if (*policyName(policy) != std::toupper(static_cast<unsigned char>(name[0])))
            continue;
        if (strncasecmp(name.c_str(), policyName(policy), name.size()) != 0)
            warnings.push_back("the policy \"" + text + "\" is taken for " + policyName(policy) +
                               ", since only its first letter counts.");
        return policy;
    }
    throw Refusal("\"" + text + "\" is not a policy. Accepted: OTHER, FIFO, RR, BATCH, IDLE or *.");
}

void parsePriority(const std::string& text, Settings& settings) {
    settings.priorityIsRelative = text[0] == '+' || text[0] == '-';
    const auto size = wholeNumber(stripped(text.substr(settings.priorityIsRelative ? 1 : 0)));
    if (!size || *size > epicsThreadPriorityMax)
        throw Refusal("\"" + text + "\" is not a priority. Accepted: 0 to 99, a step such as +5 or -5, or *.");
    settings.priority = (text[0] == '-' ? -1 : 1) * static_cast<int>(*size);
}

std::optional<CpuSet> namedCpus(const std::string& word) {
    const CpuSet last = CpuSet::of(startingCpus().last());
    if (strcasecmp(word.c_str(), "all") == 0)
        return usableCpus();
    if (strcasecmp(word.c_str(), "last") == 0)
        return last;
    if (strcasecmp(word.c_str(), "rest") == 0)
        return startingCpus() == last ? last : startingCpus().without(last);
    return std::nullopt;
}

CpuSet listedCpus(const std::string& text) {
    const auto refusal = [&](const std::string& cause) {
        return Refusal("the affinity \"" + text + "\" " + cause +
                       ". Accepted: a list such as 0,2-3, or all, last, rest or *.");
    };
    CpuSet cpus;
    for (const std::string& item : fieldsOf(text, ',')) {
        if (item.empty())
            continue;
        const std::vector<std::string> ends = fieldsOf(item, '-', 2);
        const auto first = wholeNumber(ends.front());
        const auto last = wholeNumber(ends.back());
        if (!first || !last)
            throw refusal("is not a list of CPUs");
        if (*first > *last)
            throw refusal("has a range that runs backwards");
        if (*last >= CPU_SETSIZE)
            throw refusal("goes past CPU " + std::to_string(CPU_SETSIZE - 1));
        for (unsigned cpu = *first; cpu <= *last; ++cpu)
            cpus.add(static_cast<int>(cpu));
    }
    if (cpus.empty())
        throw refusal("names no CPU");
    return cpus;
}

CpuSet parseCpus(const std::string& text, Warnings& warnings) {
    if (const auto named = namedCpus(text))
        return *named;
    const CpuSet listed = listedCpus(text);
    const CpuSet missing = listed.without(usableCpus());
    const CpuSet present = listed.without(missing);
    const std::string cause = "CPU " + missing.text() + " is absent, or outside the set that this process may use";
    if (present.empty())
        throw Refusal(cause + ". Accepted: " + usableCpus().text() + ".");
    if (!missing.empty())
        warnings.push_back(cause + ", which leaves " + present.text() + " of the affinity " + text + ".");
    return present;
}

} // namespace

Settings parseSettings(const std::string& policy, const std::string& priority, const std::string& cpus,
                       Warnings& warnings) {
    Settings settings;
    if (const std::string text = stripped(policy); isGiven(text))
        settings.policy = parsePolicy(text, warnings);
    if (const std::string text = stripped(priority); isGiven(text))
        parsePriority(text, settings);
    if (const std::string text = stripped(cpus); isGiven(text))
        settings.cpus = parseCpus(text, warnings);
    return settings;
}

} // namespace mcore
