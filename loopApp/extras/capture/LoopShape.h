#pragma once

#include "Loop.h"
#include "Recording.h"

namespace rtloop {

/// Names the elements of a wired loop's signals, and describes its nodes, alike for a capture and for its replay.
class LoopShape {
public:
    using Region = Program::Region;

    struct Element {
        double* data;
        const NodeEntry* node;
        const OutputSpec* signal;
        std::size_t index;

        /// As in "ctl.out" or "daq.ai3".
        std::string name() const;
    };

    explicit LoopShape(Loop& loop);

    /// In the order of a Recording's places.
    const std::vector<Element>& elements() const { return elements_; }
    /// Empty for a parameter that stands in for a signal.
    std::optional<Word> placeOf(const double* data) const;
    /// The places of the devices' signals that a node reads.
    Words deviceInputsOf(const NodeEntry& entry) const;

    /// The devices' limits are final only once they are open.
    NodeShape describe(const NodeEntry& entry) const;

private:
    std::string sourceName(const double* data) const;
    std::vector<std::string> wiresOf(const NodeEntry& entry) const;

    std::vector<Element> elements_;
    std::map<const double*, Word> places_;
};

} // namespace rtloop
