// Keeps autosave from writing its files in an IOC with a loop that cannot start. Such a loop may lack its parameters'
// records, so a save would drop their values. And a second IOC would overwrite the files of the one that runs.
#pragma once

namespace rtloop {

/// After installLoopHooks(), so that it learns of a loop that fails as it starts.
void installSaveBar();

/// The script describes a loop. If there is none at iocInit, its loopCreate was lost.
void expectALoop();

} // namespace rtloop
