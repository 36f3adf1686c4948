#pragma once

#include "CaptureImage.h"
#include "ParameterLog.h"
#include "Recorder.h"

namespace rtloop {

/// The ring of a loop's latest cycles, with the checkpoints and parameters that go with them. The publisher fills
/// it from a Recorder's queues.
class CaptureHistory {
public:
    static constexpr std::size_t longestCause = 1000;

    static ImageSizes imageSizes(Loop& loop, const std::string& block, const CapturePlan& plan);

    CaptureHistory(Loop& loop, std::string block, const CapturePlan& plan, Recorder& recorder);

    /// Moves the Recorder's oldest row into the ring. There must be one.
    Sample advance();
    double newest(std::size_t column) const {
        return toDouble(newest_[CapturePlan::wordInSlot(plan_.seriesOfColumn(column))]);
    }
    /// Samples that never arrived, up to the newest row.
    Word lost() const { return expected_ - received_; }

    /// The newest rows, of which `post` came after the trigger.
    Recording describeCapture(std::size_t post);
    /// Copies the newest rows of a series.
    void copySeries(std::size_t series, std::size_t rows, double* to) const;
    /// For rows that hold only the Sample and the columns.
    Recording describeStream(std::size_t rows) const;
    void streamNewest(const CaptureImage& piece, std::size_t row) const;

private:
    Word numberOf(Word index) const { return ring_[index % plan_.mostRows()]; }
    Word oldest() const { return received_ - std::min<Word>(received_, plan_.mostRows()); }
    void takeCheckpoints(Word sample);
    const Words* checkpointFor(Word firstShown) const;

    Loop& loop_;
    std::string block_;
    const CapturePlan& plan_;
    Recorder& recorder_;
    /// One ring after the other, for each series.
    Words ring_;
    Words newest_;
    Word received_ = 0;
    Word expected_ = 0;
    /// Only those from which every row is in the ring.
    std::deque<Words> checkpoints_;
    std::optional<ParameterLog> parameters_;
};

} // namespace rtloop
