// A guardian is the IOC's own program, started afresh, since only that holds a site's linked-in devices.
#pragma once

#include <string>
#include <sys/types.h>
#include <vector>

namespace rtloop {

/// Starts it with these as the descriptors of GuardianDescriptor, and with every signal blocked. Throws Error.
pid_t launchGuardian(const std::string& loopName, int memory, int socket);

/// What it runs in the place of the program's main().
[[noreturn]] void runGuardian();

} // namespace rtloop
