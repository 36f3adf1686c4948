#pragma once

#include "CaptureHistory.h"

namespace rtloop {

/// Shows finished captures, one at a time. A post-mortem stays until it is released, and others wait behind it.
/// It is for one thread at a time.
class CapturePvs {
public:
    CapturePvs(PvTable& table, const std::string& block, const CapturePlan& plan, CaptureHistory::ImageSizes sizes,
               std::size_t keep);

    void add(Recording recording);
    /// Lets go of the post-mortem that is shown. Given a number, it does so only if that is the one.
    void release(std::optional<Word> number);
    void stream(const Recording& piece);
    void publish();

private:
    void show(const Recording& recording);

    std::size_t keep_;
    Pv &unread_, &dropped_, &cause_, &samples_, &tick_, &time_, &image_, &stream_;
    std::vector<Pv*> data_;
    Pv* number_ = nullptr;

    std::deque<Recording> postMortems_;
    /// The newest other capture, until it has been shown.
    std::optional<Recording> waiting_;
    Word count_ = 0;
    Word shown_ = 0;
    Word droppedCount_ = 0;
};

} // namespace rtloop
