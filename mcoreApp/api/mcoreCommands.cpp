#include <utility>

#include <iocsh.h>

#include "mcoreActions.h"
#include "mcoreMemory.h"
#include "mcoreQueueNames.h"
#include "mcoreTables.h"
#include "mcoreText.h"
#include "mcoreutils.h"

#include <epicsExport.h>

namespace mcore {
namespace {

/// Null where an optional one was left out.
using Words = std::vector<const char*>;

struct Command {
    const char* name;
    /// Optional ones are in brackets.
    const char* arguments;
    const char* usage;
    /// Returns a status whose cause has been printed, or throws.
    long (*run)(const Words&);
};

unsigned numberIn(const char* word, const char* name, unsigned otherwise = 0) {
    if (textOf(word).empty())
        return otherwise;
    if (const auto number = wholeNumber(word))
        return *number;
    throw Refusal(std::string(name) + " \"" + word + "\" is not a whole number from 0 up");
}

template <void (*function)()>
long plain(const Words&) {
    function();
    return 0;
}

constexpr Command commands[] = {
    {"mcoreThreadShow", "thread [level]", "Shows where a thread runs. Give its name, EPICS ID or LWP ID.\n",
     [](const Words& words) {
         numberIn(words[1], "the level");
         const std::vector<ThreadInfo> threads = findThreads(words[0]);
         printThreadHeader();
         printThreads(threads);
         return 0L;
     }},
    {"mcoreThreadShowAll", "[level]",
     "Shows where every EPICS thread runs. Level 1 adds the threads that EPICS did not start.\n",
     [](const Words& words) {
         mcoreThreadShowAll(numberIn(words[0], "the level"));
         return 0L;
     }},
    {"mcoreThreadModify", "thread policy priority cpuset",
     "Changes a running thread, given by its name, EPICS ID or LWP ID. * leaves a property alone.\n"
     "Example: mcoreThreadModify cbHigh FIFO +5 \"0,2-3\"\n",
     [](const Words& words) {
         modifyThreads(words[0], words[1], words[2], words[3]);
         return 0L;
     }},
    {"mcoreThreadRuleAdd", "name policy priority cpuset pattern",
     "Adds or replaces a rule for the threads that start from now on. * leaves a property alone.\n"
     "  policy    OTHER, FIFO, RR, BATCH or IDLE\n"
     "  priority  0 to 99, or a step such as +5 or -5\n"
     "  cpuset    a list such as \"0,2-3\", or all, last or rest\n"
     "  pattern   a POSIX extended regular expression for the thread's name\n"
     "Example: mcoreThreadRuleAdd scans * +5 0 \"^scan-\"\n",
     [](const Words& words) { return mcoreThreadRuleAdd(words[0], words[1], words[2], words[3], words[4]); }},
    {"mcoreThreadRuleDelete", "name", "Deletes a rule. Threads stay where it has put them.\n",
     [](const Words& words) {
         mcoreThreadRuleDelete(words[0]);
         return 0L;
     }},
    {"mcoreThreadRulesLoad", "file",
     "Adds the rules of a file, whose lines are name:policy:priority:affinity:pattern.\n"
     "A bad line is reported and skipped, and the others apply.\n",
     [](const Words& words) { return mcoreThreadRulesLoad(words[0]); }},
    {"mcoreThreadRulesShow", "", "Lists the rules, in the order in which they apply.\n", plain<mcoreThreadRulesShow>},
    {"mcoreThreadRulesApply", "",
     "Applies the rules to the threads that already run, those that EPICS did not start included.\n",
     [](const Words&) { return mcoreThreadRulesApply(); }},
    {"mcoreThreadRulesDryRun", "",
     "Shows what mcoreThreadRulesApply would do to each thread, and the rules that match none.\n",
     plain<mcoreThreadRulesDryRun>},
    {"mcoreMLock", "", "Locks the IOC's present and future memory into RAM.\n", plain<requireLockedMemory>},
    {"mcoreMUnlock", "", "Unlocks the IOC's memory.\n", plain<mcoreMUnlock>},
    {"mcoreQueueCreate", "name length [threads] [priority]",
     "Creates a private callback queue, and starts its threads, which are named queue-<name>.\n"
     "  length    how many requests may wait; 0 runs each in its caller\n"
     "  threads   1 by default\n"
     "  priority  0 to 99; 80 by default\n"
     "Example: mcoreQueueCreate fast 100 1 85\n",
     [](const Words& words) {
         if (*words[1] == '\0')
             throw Refusal("the length is empty");
         const unsigned length = numberIn(words[1], "the length");
         const unsigned threads = numberIn(words[2], "the number of threads", 1);
         return mcoreQueueCreate(words[0], length, threads, numberIn(words[3], "the priority", 80)) ? 0L : -1L;
     }},
    {"mcoreQueueShow", "[name]", "Shows the counts and latency of a private callback queue, or of all.\n",
     [](const Words& words) { return mcoreQueueShow(words[0]); }},
    {"mcoreQueueReset", "name", "Clears a private callback queue's counts, latency and alarm.\n",
     [](const Words& words) {
         mcoreQueueReset(requireQueue(words[0]));
         return 0L;
     }},
};

Words checked(const Command& command, Words words) {
    std::size_t required = 0;
    std::size_t most = 0;
    for (const std::string& name : fieldsOf(command.arguments, ' ')) {
        most += name.empty() ? 0 : 1;
        required += name.empty() || name[0] == '[' ? 0 : 1;
    }
    const std::string counted = "got " + std::to_string(words.size()) + " argument(s), which is too ";
    const std::string usage = std::string(" Usage: ") + command.name + " " + command.arguments;
    if (words.size() < required)
        throw Refusal(counted + "few; iocsh drops an empty one unless it is in quotes." + usage);
    if (words.size() > most)
        throw Refusal(counted + "many; one that holds a comma, a space or parentheses needs quotes." + usage);
    words.resize(most);
    return words;
}

template <std::size_t index>
void call(const iocshArgBuf* arguments) {
    const Command& command = commands[index];
    char** const words = arguments[0].aval.av; // the first is the command's name
    long status = -1;
    reportingFailure(command.name,
                     [&] { status = command.run(checked(command, Words(words + 1, words + arguments[0].aval.ac))); });
    iocshSetError(status != 0);
}

template <std::size_t index>
void offer() {
    // One list of words, or iocsh would drop the end of an unquoted "0,2" and shift the rest, without a word.
    static const iocshArg words{commands[index].arguments, iocshArgArgv};
    static const iocshArg* const arguments[] = {&words};
    static const iocshFuncDef definition{commands[index].name, 1, arguments, commands[index].usage};
    iocshRegister(&definition, call<index>);
}

template <std::size_t... indices>
void offerAll(std::index_sequence<indices...>) {
    (offer<indices>(), ...);
}

void mcoreRegister() {
    offerAll(std::make_index_sequence<std::size(commands)>());
    mcoreThreadRulesInit();
    keepClientStacksUnlocked();
}

} // namespace

extern "C" {
epicsExportRegistrar(mcoreRegister);
}

} // namespace mcore
