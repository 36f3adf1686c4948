#include "mcoreutils.h"

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>

#include "mcoreActions.h"
#include "mcoreMemory.h"
#include "mcoreRuleBook.h"
#include "mcoreRulesFile.h"
#include "mcoreTables.h"
#include "mcoreText.h"

namespace mcore {
namespace {

std::string idText(epicsThreadId thread) {
    return std::to_string(reinterpret_cast<std::uintptr_t>(thread));
}

bool exists(const std::string& path) {
    return access(path.c_str(), F_OK) == 0;
}

void loadRules(const std::string& path) {
    RulesFile file = readRulesFile(path);
    for (const std::string& message : file.messages)
        report(message);
    for (Rule& rule : file.rules)
        addRule(std::move(rule));
    report("mcoreutils: read " + std::to_string(file.rules.size()) + " thread rule(s) from " + path);
    if (file.skipped != 0)
        throw Refusal("skipped " + std::to_string(file.skipped) + " line(s) of " + path + "; the others apply");
}

void loadStandardFiles(void*) {
    const std::string named = textOf(std::getenv("EPICS_MCORE_USERCONFIG"));
    std::string home = textOf(std::getenv("HOME"));
    if (home.empty() || home.back() != '/')
        home += '/';
    std::string userFile = home + (named.empty() ? ".rtrules" : named);
    if (named[0] == '/' && !exists(userFile))
        userFile = named;

    if (const char* const hostFile = "/etc/rtrules"; exists(hostFile))
        reportingFailure("mcoreutils", [&] { loadRules(hostFile); });
    if (!named.empty() || exists(userFile))
        reportingFailure("mcoreutils", [&] { loadRules(userFile); });
    applyRulesToNewThreads();
}

void reportWarnings(const char* function, const Warnings& warnings) {
    for (const std::string& warning : warnings)
        report(std::string(function) + ": WARNING: " + warning);
}

void requireNoFailure(const Outcome& outcome) {
    for (const std::string& message : outcome.messages)
        report(message);
    if (outcome.refused != 0)
        throw Refusal("the kernel refused " + std::to_string(outcome.refused) + " change(s)");
}

} // namespace

void modifyThreads(const std::string& thread, const std::string& policy, const std::string& priority,
                   const std::string& cpus) {
    Warnings warnings;
    const Settings settings = parseSettings(policy, priority, cpus, warnings);
    reportWarnings("mcoreThreadModify", warnings);
    requireNoFailure(modify(findThreads(thread), settings));
}

void requireLockedMemory() {
    if (const std::string cause = lockMemory(); !cause.empty())
        throw Refusal("memory is not locked: " + cause + ". Grant \"memlock unlimited\" or CAP_IPC_LOCK.");
}

} // namespace mcore

using namespace mcore;

void mcoreThreadShowInit(void) {}

void mcoreThreadShow(epicsThreadId thread, unsigned int) {
    reportingFailure(__func__, [&] { thread ? printThreads(findThreads(idText(thread))) : printThreadHeader(); });
}

void mcoreThreadShowAll(unsigned int level) {
    reportingFailure(__func__, [&] {
        printThreadHeader();
        printThreads(level == 0 ? epicsThreads() : allThreads());
    });
}

void mcoreThreadModify(epicsThreadId thread, const char* policy, const char* priority, const char* cpuset) {
    reportingFailure(__func__,
                     [&] { modifyThreads(idText(thread), textOf(policy), textOf(priority), textOf(cpuset)); });
}

void mcoreThreadRulesInit(void) {
    static epicsThreadOnceId once = EPICS_THREAD_ONCE_INIT;
    epicsThreadOnce(&once, loadStandardFiles, nullptr);
}

long mcoreThreadRuleAdd(const char* name, const char* policy, const char* priority, const char* cpuset,
                        const char* pattern) {
    mcoreThreadRulesInit();
    return reportingFailure(__func__, [&] {
        if (!pattern)
            throw Refusal("the pattern is missing");
        Warnings warnings;
        addRule(Rule({textOf(name), textOf(policy), textOf(priority), textOf(cpuset), pattern}, "", warnings));
        reportWarnings("mcoreThreadRuleAdd", warnings);
    });
}

void mcoreThreadRuleDelete(const char* name) {
    mcoreThreadRulesInit();
    if (deleteRule(textOf(name)))
        return;
    std::vector<std::string> known;
    for (const Rule& rule : allRules())
        known.push_back(rule.name);
    reportWarnings(__func__, {"there is no rule \"" + textOf(name) + "\". " + suggestion(textOf(name), known)});
}

long mcoreThreadRulesLoad(const char* file) {
    mcoreThreadRulesInit();
    return reportingFailure(__func__, [&] { loadRules(textOf(file)); });
}

void mcoreThreadRulesShow(void) {
    mcoreThreadRulesInit();
    reportingFailure(__func__, printRules);
}

long mcoreThreadRulesApply(void) {
    mcoreThreadRulesInit();
    return reportingFailure(__func__, [] {
        const Outcome outcome = applyRules(allThreads());
        report("mcoreThreadRulesApply: changed " + std::to_string(outcome.changed) + " thread(s)");
        requireNoFailure(outcome);
    });
}

void mcoreThreadRulesDryRun(void) {
    mcoreThreadRulesInit();
    reportingFailure(__func__, printDryRun);
}

void mcoreMLock(void) {
    reportingFailure(__func__, requireLockedMemory);
}

void mcoreMUnlock(void) {
    if (munlockall() != 0)
        report(std::string("mcoreMUnlock: ERROR: ") + std::strerror(errno));
}
