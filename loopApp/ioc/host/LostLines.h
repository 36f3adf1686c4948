// Finds the lines of a script that iocsh rejects or drops. iocsh has no hook for that, keeps its error flag private,
// and begins each included file with "on error continue". So its messages are read, as a person would read them.
#pragma once

#include <string>

namespace rtloop {

/// In the shell's thread. Call it again after each command that continues a description. `onBreak` is called in that
/// thread when iocsh gives up a script, since no further command may come.
void watchForLostLines(void (*onBreak)());
void stopWatchingForLostLines();

/// What is known of the first line that was lost since the last call. Empty if none was.
std::string takeLostLine();

} // namespace rtloop
