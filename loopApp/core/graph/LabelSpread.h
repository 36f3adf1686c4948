// How a label, such as a unit, passes between the signal elements that must share it.
#pragma once

#include <cstdint>
#include <vector>

namespace rtloop {

struct LabelGroup {
    struct Member {
        std::size_t first;
        std::size_t size;
        bool isOutput;
    };

    std::vector<Member> members;
    /// An element of an output may come from any of the inputs'.
    bool isMixed = false;
};

class LabelSpread {
public:
    using Id = std::uint32_t;
    /// `several` is no label, and takes none. `awaited` is none yet, and keeps what it is combined with from passing
    /// on.
    static constexpr Id none = 0, several = 1, awaited = 2, firstLabel = 3;

    explicit LabelSpread(std::vector<Id>& labels) : labels_(labels), isTentative_(labels.size()) {}

    /// These give labels to elements that have none. `groups` are in the order of a cycle.
    void forwards(const std::vector<LabelGroup>& groups);
    void backwards(const std::vector<LabelGroup>& groups);

private:
    enum class Way { Forwards, Backwards };

    void share(const LabelGroup& group, Way way);
    void offer(std::size_t element, Id label, Way way);

    std::vector<Id>& labels_;
    /// It has its label from one reader, and the next may disagree.
    std::vector<bool> isTentative_;
};

} // namespace rtloop
