#include "LoneDevices.h"

#include "WorkingFolder.h"

namespace rtloop {

LoneDevices::LoneDevices(const std::string& loopName, const std::string& loopOptions,
                         const std::vector<DeviceScript>& scripts) {
    Options given(loopOptions);
    const auto options = std::make_shared<const LoopOptions>(LoopOptions::read(given));
    // One program for all, since a device may ask for another, as one that shares the trigger's clock does.
    while (!program_ && leftOut_.size() < scripts.size()) {
        try {
            Mistakes mistakes;
            program_ = std::make_unique<Program>(loopName, options, declare(scripts, *options), Program::Purpose::Live,
                                                 mistakes);
        } catch (const CompileError& error) {
            for (const Mistake& mistake : error.mistakes)
                for (const DeviceScript& script : scripts)
                    if (mistake.node.empty() || mistake.node == script.node.name)
                        leftOut_.emplace(script.node.name, mistake.text);
        }
    }
}

NodeEntries LoneDevices::declare(const std::vector<DeviceScript>& scripts, const LoopOptions& options) {
    NodeEntries entries;
    for (const DeviceScript& script : scripts) {
        const NodeSpec& node = script.node;
        if (leftOut_.count(node.name) != 0)
            continue;
        try {
            const WorkingFolder folder(script.folder);
            Options all;
            for (const std::string& text : node.options)
                all.add(text);
            auto entry = std::make_unique<NodeEntry>(findNodeType(NodeKind::Io, node.type), node.name, all, options);
            entry->io()->probe();
            entry->declaration.cutWires();
            entry->pvSettings = {};
            entries.push_back(std::move(entry));
        } catch (const std::exception& error) {
            leftOut_.emplace(node.name, error.what());
        }
    }
    return entries;
}

NodeEntry* LoneDevices::find(const std::string& name) const {
    if (program_)
        for (const auto& entry : program_->nodes())
            if (entry->name() == name)
                return entry.get();
    return nullptr;
}

} // namespace rtloop
