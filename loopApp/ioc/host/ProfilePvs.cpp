#include "ProfilePvs.h"

#include <utility>

namespace rtloop {

ProfilePvs::ProfilePvs(PvTable& table)
    : table_(table), wanted_(table.addSetting("Profile", Spec::flag())),
      readback_(table.add("Profile_RBV", Pv::Type::Int32)), mean_(table.add("Profile:Mean", Pv::Type::Array)),
      max_(table.add("Profile:Max", Pv::Type::Array)), slowest_(table.add("Profile:Slowest", Pv::Type::Text)),
      count_(table.add("Profile:Count", Pv::Type::Int64)) {
    readback_.set(0.0);
}

void ProfilePvs::attach(Loop& loop) {
    runner_ = &loop.runner();
    for (const auto& entry : loop.nodes())
        if (entry->block())
            blockNames_.push_back(entry->name());
    table_.addTemplate("profile.template", {{"NELM", std::to_string(std::max<std::size_t>(blockNames_.size(), 1))}});
    show({});
}

bool ProfilePvs::publish(const BlockTimes& times) {
    const bool wasOn = std::exchange(isOn_, wanted_.read().value.flag());
    if (isOn_ != wasOn) {
        runner_->timeBlocks(isOn_);
        readback_.set(isOn_ ? 1 : 0);
    }
    if (wasOn)
        show(times);
    else if (isOn_)
        show({});
    return isOn_ && !wasOn;
}

void ProfilePvs::show(const BlockTimes& times) {
    const bool isEmpty = times.cycles == 0;
    std::vector<double> means(blockNames_.size(), NAN);
    std::vector<double> maxima = means;
    for (std::size_t block = 0; !isEmpty && block < means.size(); ++block) {
        means[block] = toMicroseconds(static_cast<double>(times.blocks[block].sum) / static_cast<double>(times.cycles));
        maxima[block] = toMicroseconds(static_cast<double>(times.blocks[block].max));
    }
    const Severity severity = isEmpty ? Severity::Invalid : Severity::None;
    slowest_.setText(isEmpty ? "" : blockNames_[std::max_element(means.begin(), means.end()) - means.begin()],
                     severity);
    mean_.setArray(std::move(means), severity);
    max_.setArray(std::move(maxima), severity);
    count_.setCount(times.cycles, severity);
}

} // namespace rtloop
