#include "CaptureHistory.h"

namespace rtloop {
namespace {

Nanos clockOffset() {
    timespec wall{};
    clock_gettime(CLOCK_REALTIME, &wall);
    return wall.tv_sec * second + wall.tv_nsec - MonotonicClock::now();
}

Recording emptyRecording(Loop& loop, const std::string& block, const CapturePlan& plan) {
    Recording recording;
    recording.loop = loop.name();
    recording.block = block;
    recording.rate = loop.options().rate;
    recording.clockOffset = clockOffset();
    recording.columns = plan.columns;
    recording.stride = plan.stride();
    recording.whyNoReplay = plan.whyNoReplay;
    return recording;
}

void describeLoop(Recording& recording, Loop& loop, const CapturePlan& plan) {
    for (const auto& entry : loop.nodes())
        recording.nodes.push_back(plan.shape.describe(*entry));
    for (const Program::Region& region : loop.program().ownState())
        recording.engineRegions.push_back(region.bytes);
    recording.columnPlaces = plan.columnPlaces;
    recording.inputPlaces = plan.inputPlaces;
    recording.outputPlaces = plan.outputPlaces;
}

} // namespace

CaptureHistory::ImageSizes CaptureHistory::imageSizes(Loop& loop, const std::string& block, const CapturePlan& plan) {
    Recording recording = emptyRecording(loop, block, plan);
    recording.cause = recording.whyNoReplay = std::string(longestCause, ' ');
    const std::size_t stream = pack(recording).size() + plan.backlog * (Sample::words + plan.columns.size());
    std::size_t words = plan.mostRows() * plan.stride();
    if (plan.whyNoReplay.empty()) {
        describeLoop(recording, loop, plan);
        words += plan.checkpointWords + ParameterLog::mostWords(loop);
    }
    return {words + pack(recording).size(), stream};
}

CaptureHistory::CaptureHistory(Loop& loop, std::string block, const CapturePlan& plan, Recorder& recorder)
    : loop_(loop), block_(std::move(block)), plan_(plan), recorder_(recorder), ring_(plan.mostRows() * plan.stride()) {
    if (plan.whyNoReplay.empty())
        parameters_.emplace(loop);
}

const Word* CaptureHistory::advance() {
    Word* const newest = &ring_[received_++ % plan_.mostRows() * plan_.stride()];
    std::copy_n(recorder_.rows.front(), plan_.stride(), newest);
    recorder_.rows.pop();
    const Word sample = Sample::of(newest).number;
    if (parameters_) {
        for (SlotQueue& queue = recorder_.adoptions; queue.size() != 0 && queue.front()[0] <= sample; queue.pop())
            parameters_->adopted(queue.front()[0], queue.front()[1]);
        parameters_->forgetBefore(Sample::of(row(oldest())).number);
        takeCheckpoints(sample);
    }
    expected_ = sample + 1;
    return newest;
}

void CaptureHistory::takeCheckpoints(Word sample) {
    for (SlotQueue& queue = recorder_.checkpoints; queue.size() != 0 && queue.front()[nextSampleWord] <= sample;
         queue.pop())
        checkpoints_.emplace_back(queue.front(), queue.front() + queue.slotWords());
    const Word firstUsable = sample == expected_ ? Sample::of(row(oldest())).number : sample;
    while (!checkpoints_.empty() && checkpoints_.front()[nextSampleWord] < firstUsable)
        checkpoints_.pop_front();
}

/// The last one before the capture, or else the first one within it.
const Words* CaptureHistory::checkpointFor(Word firstShown) const {
    const Words* chosen = nullptr;
    for (const Words& checkpoint : checkpoints_)
        if (parameters_ && parameters_->reachesBackTo(checkpoint) &&
            (!chosen || checkpoint[nextSampleWord] <= Sample::of(row(firstShown)).number))
            chosen = &checkpoint;
    return chosen;
}

Recording CaptureHistory::capture(std::size_t post) {
    Recording recording = emptyRecording(loop_, block_, plan_);
    const Word firstShown = received_ - std::min<Word>(received_, plan_.samples);
    Word first = firstShown;
    if (const Words* checkpoint = checkpointFor(firstShown)) {
        const Word firstReplayed = received_ - (expected_ - (*checkpoint)[nextSampleWord]);
        first = std::min(firstShown, firstReplayed);
        recording.firstReplayed = firstReplayed - first;
        recording.checkpoint = *checkpoint;
        describeLoop(recording, loop_, plan_);
    } else if (parameters_) {
        recording.whyNoReplay =
            received_ == 0 ? "it has no samples" : "samples or parameter changes were lost after its last checkpoint";
    }
    if (parameters_)
        recording.changes = parameters_->changes();
    recording.firstShown = firstShown - first;
    recording.triggerRow = received_ == 0 ? 0 : received_ - 1 - post - first;
    recording.rows.reserve((received_ - first) * plan_.stride());
    for (Word index = first; index < received_; ++index)
        recording.rows.insert(recording.rows.end(), row(index), row(index) + plan_.stride());
    return recording;
}

Recording CaptureHistory::startStream() const {
    Recording recording = emptyRecording(loop_, block_, plan_);
    recording.cause = "stream";
    recording.whyNoReplay = "it was streamed";
    recording.stride = Sample::words + plan_.columns.size();
    return recording;
}

} // namespace rtloop
