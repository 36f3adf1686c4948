#include "Statistics.h"

#include <rtloop/rt/Tick.h>

namespace rtloop {

/// Null if the loop thread was stopped in the middle of its bookkeeping. Nothing is lost: it comes next time.
Interval* Statistics::take() {
    Interval* interval = intervals_.collectFromNonRt();
    for (int tries = 0; !interval && tries < 100; ++tries) {
        MonotonicClock::sleepUntil(MonotonicClock::now() + 100 * microsecond);
        interval = intervals_.collectFromNonRt();
    }
    return interval;
}

void Statistics::absorb(Interval& interval) {
    if (interval.hasSignals) {
        total_.latest = interval.latest;
    } else if (interval.hasLatest) {
        total_.latest.tick = interval.latest.tick;
        total_.latest.start = interval.latest.start;
        total_.latest.margin = interval.latest.margin;
    }
    if (interval.hasLatest)
        total_.areSignalsBehind = interval.areSignalsBehind;
    if (interval.cycles > 0) {
        const std::uint64_t before = progress_.empty() ? 0 : progress_.back().cycles;
        progress_.push_back({interval.latest.start, before + interval.cycles, interval.latest.tick});
        while (progress_.size() > 2 && interval.latest.start - progress_[1].time >= second)
            progress_.pop_front();
    }
    total_.cycles += interval.cycles;
    total_.missed += interval.missed;
    total_.measures.resize(interval.measures.size());
    for (std::size_t index = 0; index < interval.measures.size(); ++index) {
        total_.measures[index].add(interval.measures[index]);
        interval.measures[index].clear();
    }
    total_.blockTimes.add(interval.blockTimes);
    interval.blockTimes.clear();
    total_.extremes.takeFrom(interval.extremes);
    interval.cycles = interval.missed = 0;
    interval.hasLatest = interval.hasSignals = false;
}

void Statistics::gather(Nanos now, Nanos threshold) {
    if (Interval* interval = take()) {
        const Histogram& response = interval->measures[responseMeasure];
        const Histogram& watched = response.count() ? response : interval->measures[execMeasure];
        if (interval->cycles > 0)
            summaries_.push_back(
                {now, watched.count(), watched.countAbove(threshold), interval->missed, watched.max()});
        absorb(*interval);
    }
}

void Statistics::collect(Nanos now, Nanos threshold, Nanos window) {
    gather(now, threshold);
    // Even a loop whose trigger has stopped makes a pass within this time. One that hangs is waited for only once.
    if (total_.areSignalsBehind && total_.latest.tick != collectedTick_) {
        intervals_.areSignalsWanted = true;
        for (const Nanos end = MonotonicClock::now() + 2 * longestWait;
             total_.areSignalsBehind && MonotonicClock::now() < end; gather(now, threshold))
            MonotonicClock::sleepUntil(MonotonicClock::now() + 100 * microsecond);
        intervals_.areSignalsWanted = false;
    }
    collectedTick_ = total_.latest.tick;
    // A loop slower than the window keeps its last cycle.
    while (summaries_.size() > 1 && now - summaries_.front().time > window)
        summaries_.pop_front();
}

void Statistics::reset() {
    if (Interval* interval = take())
        absorb(*interval);
    total_.cycles = total_.missed = 0;
    for (Histogram& measure : total_.measures)
        measure.clear();
    total_.blockTimes.clear();
    summaries_.clear();
}

const Histogram& Statistics::measure(std::size_t index) const {
    static const Histogram empty;
    return index < total_.measures.size() ? total_.measures[index] : empty;
}

Statistics::Recent Statistics::recent() const {
    Recent recent;
    std::uint64_t count = 0;
    std::uint64_t over = 0;
    for (const Summary& summary : summaries_) {
        count += summary.count;
        over += summary.over;
        recent.missed += summary.missed;
        recent.max = std::fmax(recent.max, summary.max);
    }
    if (count > 0)
        recent.percentOver = 100.0 * over / count;
    return recent;
}

double Statistics::rateOf(std::uint64_t Progress::* count) const {
    if (progress_.size() < 2)
        return NAN;
    return (progress_.back().*count - progress_.front().*count) /
           toSeconds(progress_.back().time - progress_.front().time);
}

} // namespace rtloop
