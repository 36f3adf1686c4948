#include "NodePvs.h"

#include "Command.h"
#include "RecordNames.h"
#include "Sequencing.h"

namespace rtloop {

NodePvs::NodePvs(PvTable& table, Loop& loop, ChangeLog& changes)
    : table_(table), loop_(loop), parameters_(table, loop, changes, settings_),
      signals_(table, loop, settings_, optionalSettings_), transitions_(loop) {
    // Before they exist, since asyn would hold up iocInit for minutes with those of a loop that never starts.
    refuseTooManyRecords(fewestPvs(loop.nodes()));
    for (std::size_t node = 0; node < loop.nodes().size(); ++node) {
        const NodeEntry& entry = *loop.nodes()[node];
        if (entry.publish == Publish::None)
            continue;
        for (const ParameterSpec& parameter : entry.declaration.parameters)
            parameters_.add(node, parameter);
        for (const OutputSpec& output : entry.declaration.outputs)
            signals_.add(entry, output);
        entry.node->addPvs(table);
        if (dynamic_cast<const Sequencing*>(entry.node.get()))
            schedules_.emplace_back(table, loop.program(), loop.parameters(), entry.name());
    }
    leftOut_ = signals_.addExtremes();
}

void NodePvs::finishOptionalRecords(const std::string& prefix, const std::set<std::string>& withoutRecord) {
    optionalSettings_.apply(prefix, withoutRecord);
    LeftOutPvs leftOut = leftOut_;
    for (const std::string& name : withoutRecord)
        (fitsARecord(prefix + name) ? leftOut.taken : leftOut.tooLong).push_back(name);
    for (const auto& [node, text] : leftOut.warnings(prefix))
        printMessage("loop " + loop_.name() + ": WARNING: " + text + ".");
}

void NodePvs::publish(const Interval::Latest& latest, bool fresh) {
    parameters_.publish(latest);
    for (SchedulePvs& schedule : schedules_)
        schedule.publish(latest.generation);
    transitions_.print(latest.generation);
    if (latest.signals.empty())
        return;
    signals_.publish(latest, fresh);
    for (const auto& entry : loop_.nodes()) {
        // A capture counts updates, and its clients have the time between two to fetch a stream.
        const bool keepsThePace = table_.isExtraUpdate() && dynamic_cast<LoopPart*>(entry->node.get());
        if (entry->publish != Publish::None && !keepsThePace)
            entry->node->publish({latest.signals.data(), fresh});
    }
}

} // namespace rtloop
