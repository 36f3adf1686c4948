#include "GuardianLaunch.h"

#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "Descriptor.h"
#include "GuardianLedger.h"
#include "HostClaims.h"
#include "Libraries.h"

namespace rtloop {
namespace {

using Main = int (*)(int, char**, char**);

constexpr const char* guardianName = "rtloop-guardian";
/// Not its first word alone, which is also what a program of that name is given.
constexpr const char* guardianFlag = "--guard-loop";

bool hasSeenTheStart = false;

/// The library that must be preloaded for a new process to start here. Empty if it does anyway.
std::string libraryToPreload() {
    if (hasSeenTheStart)
        return "";
    // This library was loaded later, as by dlload. If the preloading failed, main() would start a second IOC.
    const std::string library = fileMappedAt(reinterpret_cast<const void*>(&libraryToPreload));
    if (getauxval(AT_SECURE) != 0 || access(library.c_str(), R_OK) != 0 || library.find_first_of(": ") != library.npos)
        throw Error("the IOC's program is not linked with rtloop, and " + library + " cannot be preloaded");
    return library;
}

std::vector<std::string> environmentWith(const std::string& preload) {
    const std::string key = "LD_PRELOAD=";
    std::vector<std::string> variables;
    std::string preloadedAlready;
    for (char** variable = environ; *variable; ++variable) {
        if (!preload.empty() && std::strncmp(*variable, key.c_str(), key.size()) == 0)
            preloadedAlready = std::string(*variable + key.size()) + ":";
        else
            variables.emplace_back(*variable);
    }
    if (!preload.empty())
        variables.push_back(key + preloadedAlready + preload);
    return variables;
}

std::vector<char*> pointersTo(std::vector<std::string>& words) {
    std::vector<char*> pointers(words.size() + 1);
    std::transform(words.begin(), words.end(), pointers.begin(), [](std::string& word) { return word.data(); });
    return pointers;
}

} // namespace

pid_t launchGuardian(const std::string& loopName, int memory, int socket) {
#ifdef __powerpc__
    throw Error("guardians are not available on PowerPC");
#endif
    std::vector<std::string> arguments{guardianName, guardianFlag, loopName};
    std::vector<std::string> environment = environmentWith(libraryToPreload());
    const Descriptor self(open("/proc/self", O_RDONLY | O_DIRECTORY | O_CLOEXEC), "/proc/self");
    // Copies with higher numbers, so that placing one does not overwrite the next.
    constexpr int firstFree = GuardianDescriptor::iocInProc + 1;
    std::vector<Descriptor> passed;
    for (const int descriptor : {memory, socket, hostClaims::descriptorForGuardians(), self.get()})
        passed.emplace_back(fcntl(descriptor, F_DUPFD_CLOEXEC, firstFree), "a descriptor");
    const std::vector<std::string> inherited = entriesOf(self.get(), "fd");

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int place = GuardianDescriptor::memory;
    for (const Descriptor& descriptor : passed)
        posix_spawn_file_actions_adddup2(&actions, descriptor.get(), place++);
    // A driver's handle that it inherited would keep the device from ever being free.
    for (const std::string& number : inherited)
        if (std::stoi(number) >= firstFree)
            posix_spawn_file_actions_addclose(&actions, std::stoi(number));

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    pid_t guardian = 0;
    const int error = posix_spawn(&guardian, "/proc/self/exe", &actions, &attributes, pointersTo(arguments).data(),
                                  pointersTo(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0)
        throw Error(std::string("the IOC's program could not be started again: ") + std::strerror(error));
    return guardian;
}

#ifndef __powerpc__ // where this function has other arguments

/// The C library's function of this name runs the program's static constructors, and then main(). Standing before it is
/// the one way to get control between the two: every node type is then registered, and no line of a site's main() has
/// run. Any process but a guardian goes on unchanged.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __libc_start_main(Main programMain, int argc, char** argv, void* init, void* fini, void* loaderFini,
                                 void* stackEnd) {
    hasSeenTheStart = true;
    if (argc == 3 && std::strcmp(argv[0], guardianName) == 0 && std::strcmp(argv[1], guardianFlag) == 0)
        programMain = [](int, char**, char**) -> int { runGuardian(); };
    const auto next = reinterpret_cast<decltype(&__libc_start_main)>(dlsym(RTLD_NEXT, "__libc_start_main"));
    return next(programMain, argc, argv, init, fini, loaderFini, stackEnd);
}

#endif

} // namespace rtloop
