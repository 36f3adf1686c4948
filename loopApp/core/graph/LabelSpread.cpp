#include "LabelSpread.h"

#include <algorithm>

namespace rtloop {
namespace {

using Id = LabelSpread::Id;

Id merged(Id a, Id b) {
    if (a == LabelSpread::none || b == LabelSpread::none || a == b)
        return std::max(a, b);
    return a == LabelSpread::awaited || b == LabelSpread::awaited ? LabelSpread::awaited : LabelSpread::several;
}

} // namespace

void LabelSpread::forwards(const std::vector<LabelGroup>& groups) {
    for (const LabelGroup& group : groups)
        share(group, Way::Forwards);
}

void LabelSpread::backwards(const std::vector<LabelGroup>& groups) {
    std::for_each(groups.rbegin(), groups.rend(), [this](const LabelGroup& group) { share(group, Way::Backwards); });
    isTentative_.assign(labels_.size(), false);
}

void LabelSpread::offer(std::size_t element, Id label, Way way) {
    if (way == Way::Backwards && label < firstLabel)
        return;
    if (Id& present = labels_[element]; present == none || (present == awaited && label >= firstLabel)) {
        present = label;
        isTentative_[element] = way == Way::Backwards;
    } else if (isTentative_[element] && present != label) {
        present = several;
    }
}

void LabelSpread::share(const LabelGroup& group, Way way) {
    using Member = LabelGroup::Member;
    std::size_t width = 0;
    for (const Member& member : group.members)
        width = std::max(width, group.isMixed && member.isOutput ? 0 : member.size);
    // The others, such as a scalar limit, have a label only if all elements agree.
    const auto isLevel = [&](const Member& each) { return each.size == width && !(group.isMixed && each.isOutput); };
    const auto takes = [&](const Member& each) { return each.isOutput == (way == Way::Forwards); };
    Id ofAll = none;
    for (std::size_t index = 0; index < width; ++index) {
        Id ofInputs = none, ofOutputs = none;
        for (const Member& member : group.members) {
            const Id own = isLevel(member) ? labels_[member.first + index] : none;
            if (!member.isOutput)
                ofInputs = merged(ofInputs, own);
            else if (own != awaited)
                ofOutputs = merged(ofOutputs, own);
        }
        const Id label = ofOutputs != none ? ofOutputs : ofInputs;
        ofAll = index == 0 || label == ofAll ? label : none;
        for (const Member& member : group.members)
            if (isLevel(member) && takes(member))
                offer(member.first + index, label, way);
    }
    for (const Member& member : group.members)
        for (std::size_t index = 0; !isLevel(member) && takes(member) && index < member.size; ++index)
            offer(member.first + index, ofAll, way);
}

} // namespace rtloop
