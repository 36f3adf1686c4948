#include "SaveBar.h"

#include <sys/stat.h>

#include <initHooks.h>

#include "Command.h"
#include "Loops.h"

namespace rtloop {
namespace {

bool isLoopExpected = false;

bool hasAutosave() {
    return iocshFindVariable("save_restoreNumSeqFiles") != nullptr;
}

/// Empty if autosave may save.
std::string whyBarred() {
    for (const HostedLoop* loop : allLoops())
        if (!loop->whyInvalid().empty())
            return "loop " + loop->name() + " is Invalid";
    return isLoopExpected && allLoops().empty() ? "the script's loop was not created" : "";
}

/// Autosave has no switch that lasts, but it looks up its folder at each save, whenever and however the set was made.
/// Without a folder it would complain every second, so it gets another.
void divertSaves(const std::string& reason) {
    const std::string folder = "saves-not-restored";
    mkdir(folder.c_str(), 0777); // if this fails, autosave says so, and its files are as safe
    iocshCmd(("set_savefile_path " + folder).c_str());
    printMessage("rtloop: WARNING: " + reason + ", so autosave's files stay as they are. This run saves to " + folder);
}

void announce(initHookState state) {
    static bool isDecided = false;
    // The first comes after autosave has restored, and before a set that was made early can connect.
    if (isDecided || (state != initHookAfterFinishDevSup && state != initHookAfterIocRunning))
        return;
    const std::string reason = whyBarred();
    isDecided = !reason.empty() || state == initHookAfterIocRunning;
    if (!reason.empty() && hasAutosave())
        divertSaves(reason);
}

} // namespace

void installSaveBar() {
    initHookRegister(announce);
}

void expectALoop() {
    isLoopExpected = true;
}

} // namespace rtloop
