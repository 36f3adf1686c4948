#pragma once

#include <map>

#include "Program.h"

namespace rtloop {

/// Whether it guards the machine, as an interlock or a permit does.
bool isGuard(const NodeEntry& entry);

/// The blocks whose parameters change what some guard sees or compares with, by their index, each with that guard.
/// Controllers and commands are not among them: a guard that watches those sees what the machine is really given.
std::map<std::size_t, const NodeEntry*> findBlocksBeforeGuards(const Program& program);

} // namespace rtloop
