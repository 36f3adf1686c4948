#include "LostLines.h"

#include <algorithm>
#include <sys/stat.h>
#include <utility>

#include <errlog.h>

#include <rtloop/pv/Mutex.h>

#include "OpenScripts.h"
#include "ShellTap.h"
#include "UnendedScripts.h"

namespace rtloop {
namespace {

constexpr std::size_t longestQuote = 300;

struct Watch {
    /// Between the shell's thread and errlog's.
    Mutex mutex;
    bool isOn = false;
    std::string lost;
    UnendedScripts scripts;
    void (*onBreak)() = nullptr;

    void note(const std::string& description) {
        if (isOn && lost.empty())
            lost = description.substr(0, longestQuote);
    }
};

Watch& watch = *new Watch;

bool startsWith(const std::string& text, const char* start) {
    return text.rfind(start, 0) == 0;
}

/// Without colours, and with what cannot be seen spelt out.
std::string plain(const std::string& message) {
    std::string text;
    for (std::size_t at = 0; at < message.size(); ++at) {
        if (message[at] == '\033') {
            at = std::min(message.find('m', at), message.size());
        } else if (message.compare(at, 3, "\xEF\xBB\xBF") == 0) {
            text += "<byte-order mark>";
            at += 2;
        } else {
            text += message[at];
        }
    }
    return text;
}

/// In a script, iocsh puts "FILE line N: " before its complaint.
std::string withoutPlace(const std::string& message) {
    const std::string line = " line ";
    const std::size_t word = message.find(line);
    const std::size_t end = word == message.npos ? word : message.find_first_not_of("0123456789", word + line.size());
    return end != message.npos && message.compare(end, 2, ": ") == 0 ? message.substr(end + 2) : message;
}

/// By "on error break" or "halt": the rest of a file is skipped.
bool isBreak(const std::string& message) {
    const std::string complaint = withoutPlace(message);
    return startsWith(complaint, "iocsh Error: Break") || startsWith(complaint, "iocsh Error: Halt");
}

bool isRejection(const std::string& message) {
    const std::string complaint = withoutPlace(message);
    if (complaint != message && startsWith(message, "ERROR "))
        return true;
    if (startsWith(complaint, "Command "))
        return complaint.find(" not found") != complaint.npos || complaint.find(" not registered") != complaint.npos;
    constexpr const char* starts[] = {"Unbalanced quote",    "Trailing backslash", "Illegal redirection",
                                      "Illegal integer '",   "Illegal double '",   "Can't open ",
                                      "Expecting 'pdbbase'", "pdbbase not present"};
    return std::any_of(std::begin(starts), std::end(starts),
                       [&](const char* start) { return startsWith(complaint, start); });
}

void readError(const std::string& line);
const ShellTap errors(ShellTap::Stream::Error, readError);

void readError(const std::string& line) {
    const std::string message = plain(line);
    const bool breaks = isBreak(message);
    // macLib may have logged the cause.
    if (breaks)
        errlogFlush();
    {
        const Lock lock(watch.mutex);
        if (breaks || isRejection(message))
            watch.note(startsWith(message, "ERROR ") ? message.substr(6) : message);
        if (!breaks || !watch.isOn)
            return;
    }
    // The stream is in the middle of a write, and a driver may print.
    errors.remove();
    watch.onBreak();
    errors.insert();
}

/// iocsh echoes each line of a script before it runs it.
void readEcho(const std::string& line) {
    const Lock lock(watch.mutex);
    if (!watch.isOn)
        return;
    errors.insert();
    if (line.find_first_not_of(iocshSeparators) == line.npos && line.find_first_of("(),") != line.npos)
        watch.note("a line with only \"" + line + "\" ends its script");
    const std::string path = includedBy(line);
    if (path.empty())
        return;
    watch.note(watch.scripts.takeEnded());
    watch.scripts.note(path);
    if (struct stat status{}; stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode))
        watch.note(path + " is a folder");
}

const ShellTap echoes(ShellTap::Stream::Out, readEcho);

/// A line with a macro that cannot be expanded is dropped, and only macLib says so.
void readLog(void* /*context*/, const char* logged) {
    const std::string message = plain(logged);
    const std::string before = "(expanding string ";
    const std::size_t quoted = message.find(before);
    const std::size_t first = message.find_first_not_of(" \t", quoted == message.npos ? 0 : quoted + before.size());
    // It warns of the lines of a database too. Those come with their line end, and may be comments.
    if (!startsWith(message, "macLib: ") || message.find('\n') < message.size() - 1 ||
        (first != message.npos && message[first] == '#'))
        return;
    const Lock lock(watch.mutex);
    watch.note(message.substr(0, message.find('\n')));
}

bool setWatching(bool on) {
    const Lock lock(watch.mutex);
    if (!on) {
        watch.lost.clear();
        watch.scripts = {};
    }
    return std::exchange(watch.isOn, on);
}

} // namespace

void watchForLostLines(void (*onBreak)()) {
    watch.onBreak = onBreak;
    // What was logged before is no concern of this description.
    errlogFlush();
    if (!setWatching(true))
        errlogAddListener(readLog, &watch);
    errors.insert();
    echoes.insert();
    const Lock lock(watch.mutex);
    watch.scripts.noteOpenOnes();
}

void stopWatchingForLostLines() {
    if (setWatching(false))
        errlogRemoveListeners(readLog, &watch);
    errors.remove();
    echoes.remove();
}

std::string takeLostLine() {
    errlogFlush();
    const Lock lock(watch.mutex);
    if (watch.isOn)
        watch.note(watch.scripts.takeEnded());
    return std::exchange(watch.lost, {});
}

} // namespace rtloop
