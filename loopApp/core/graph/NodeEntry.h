#pragma once

#include <rtloop/engine/Block.h>
#include <rtloop/engine/Io.h>

#include "Concerns.h"
#include "PvSettings.h"
#include "Shortcuts.h"
#include "WorkingFolder.h"

namespace rtloop {

enum class Publish { None, Vector, All };

/// A node as a loop holds it.
struct NodeEntry {
    /// Makes the node and has it declare itself. Throws Error on a bad option.
    NodeEntry(NodeType nodeType, const std::string& nodeName, const Options& given, const LoopOptions& loop);

    const std::string& name() const { return declaration.name; }
    /// Null for the other kind.
    Io* io() const { return type.kind == NodeKind::Io ? static_cast<Io*>(node.get()) : nullptr; }
    Block* block() const { return type.kind == NodeKind::Block ? static_cast<Block*>(node.get()) : nullptr; }
    /// Whether its `nowarn` names this.
    bool isMeant(Concern concern) const { return (meant & 1U << static_cast<unsigned>(concern)) != 0; }

    NodeType type;
    /// As the commands gave them, before anything was read.
    Options options;
    /// Where their relative paths start.
    std::string folder = WorkingFolder::present();
    Declaration declaration;
    std::unique_ptr<Node> node;
    /// The node, or null if it is no such thing.
    const FixedSlopes* fixedSlopes;
    QuickController* quickController;
    Publish publish;
    PvSettings pvSettings;
    unsigned meant = 0;
    /// For the loop thread: a director's state leaves the block out. Its signals are NaN, and nothing is asked of it.
    bool isStopped = false;
    /// Its ButtonPresser, if a signal presses any of its buttons.
    std::unique_ptr<Block> presser;
};

/// Every node has these options, and they change nothing that it does.
bool isOptionOfEveryNode(const std::string& option);

using NodeEntries = std::vector<std::unique_ptr<NodeEntry>>;

} // namespace rtloop
