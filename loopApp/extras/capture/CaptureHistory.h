#pragma once

#include "ParameterLog.h"
#include "Recorder.h"

namespace rtloop {

/// The ring of a loop's latest cycles, with the checkpoints and parameters that go with them. The publisher fills
/// it from a Recorder's queues.
class CaptureHistory {
public:
    /// The most words of an image of a capture, and of a piece of the stream.
    struct ImageSizes {
        std::size_t capture;
        std::size_t stream;
    };
    static constexpr std::size_t longestCause = 1000;

    static ImageSizes imageSizes(Loop& loop, const std::string& block, const CapturePlan& plan);

    CaptureHistory(Loop& loop, std::string block, const CapturePlan& plan, Recorder& recorder);

    /// Moves the Recorder's oldest row into the ring, and returns it. There must be one.
    const Word* advance();
    /// Samples that never arrived, up to the newest row.
    Word lost() const { return expected_ - received_; }

    /// The newest rows, of which `post` came after the trigger.
    Recording capture(std::size_t post);
    /// With no rows yet. Those that are added hold only the Sample and the columns.
    Recording startStream() const;

private:
    const Word* row(Word index) const { return &ring_[index % plan_.mostRows() * plan_.stride()]; }
    Word oldest() const { return received_ - std::min<Word>(received_, plan_.mostRows()); }
    void takeCheckpoints(Word sample);
    const Words* checkpointFor(Word firstShown) const;

    Loop& loop_;
    std::string block_;
    const CapturePlan& plan_;
    Recorder& recorder_;
    Words ring_;
    Word received_ = 0;
    Word expected_ = 0;
    /// Only those from which every row is in the ring.
    std::deque<Words> checkpoints_;
    std::optional<ParameterLog> parameters_;
};

} // namespace rtloop
