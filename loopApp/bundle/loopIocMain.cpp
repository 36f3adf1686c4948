#include <cstdio>
#include <cstring>
#include <fstream>
#include <string>
#include <sys/stat.h>

#include <epicsExit.h>
#include <epicsThread.h>
#include <iocInit.h>
#include <iocsh.h>

namespace {

/// Base's shell skips such a line without a word.
void warnOfUnendedLine(const char* script) {
    struct stat status{};
    if (stat(script, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    std::ifstream file(script);
    for (std::string line; std::getline(file, line);)
        if (const std::size_t first = line.find_first_not_of(" \t\r");
            file.eof() && first != line.npos && line[first] != '#')
            std::fprintf(stderr, "%s: WARNING: iocsh may skip the last line, which has no line end: %.80s\n", script,
                         line.c_str());
}

} // namespace

int main(int argc, char** argv) {
    const bool wantsShell = !(argc > 1 && std::strcmp(argv[1], "-S") == 0);
    const int firstOperand = wantsShell ? 1 : 2;
    const char* const script = argc > firstOperand ? argv[firstOperand] : nullptr;
    if (argc > firstOperand + 1 || (script ? script[0] == '-' : !wantsShell)) {
        std::fprintf(stderr, "Usage: %s [-S] [st.cmd]\n  -S  run without a shell, until a signal ends the IOC\n",
                     argv[0]);
        return 2;
    }
    // So that a log shows each command next to its errors.
    std::setvbuf(stdout, nullptr, _IOLBF, 0);

    if (script)
        warnOfUnendedLine(script);
    // Loops that have started carry on after an error later in the script.
    if (script && iocsh(script) != 0 && getIocState() == iocVoid) {
        std::fprintf(stderr, "%s stopped at an error, before iocInit.\n", script);
        epicsExit(1);
    }
    if (wantsShell)
        iocsh(nullptr);
    while (!wantsShell) // NOLINT(bugprone-infinite-loop)
        epicsThreadSleep(3600);
    epicsExit(0);
}
