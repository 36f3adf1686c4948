#include "Shares.h"

#include <algorithm>
#include <cmath>

#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

namespace rtloop {
namespace {

constexpr std::size_t mostNamed = 3;
/// A culprit other than the first is named if it took this part of the time.
constexpr double leastNamed = 0.1;

} // namespace

std::string formatDuration(Nanos duration) {
    Nanos step = 1;
    while (duration / step >= 1000)
        step *= 10;
    const Nanos rounded = (duration + step / 2) / step * step;
    // "us" as in the records' units, since clients differ in how they read a µ.
    return rounded < millisecond ? formatNumber(toMicroseconds(rounded)) + " us"
                                 : formatNumber(toSeconds(rounded), "s");
}

void Shares::add(Cause cause, Nanos time, const std::string& before, const std::string& after) {
    if (time <= 0)
        return;
    const auto same = std::find_if(shares_.begin(), shares_.end(),
                                   [&](const Share& share) { return share.before == before && share.after == after; });
    if (same == shares_.end())
        shares_.push_back({cause, time, before, after});
    else
        same->time += time;
}

void Shares::shareOutOwnWork() {
    // The block's time is by the wall clock, and may hold all that disturbed the cycle after its start.
    const Nanos disturbed = cycle_.end - cycle_.start - ownWork_;
    const Nanos inBlock = cycle_.slowestBlock ? std::clamp<Nanos>(cycle_.slowestBlockTime - disturbed, 0, ownWork_) : 0;
    const Nanos elsewhere = ownWork_ - inBlock;
    const std::string block = cycle_.slowestBlock ? "block " + *cycle_.slowestBlock : "";
    const std::string others = cycle_.slowestBlock ? "device I/O and the other blocks" : "device I/O";
    if (cycle_.pageFaults == 0) {
        add(Cause::SlowBlock, inBlock, block + " ran for ");
        add(Cause::SlowIo, elsewhere, others + " ran for ");
        return;
    }
    // The kernel counts faults but does not time them, so they are put where the time went.
    add(Cause::PageFault, ownWork_,
        std::to_string(cycle_.pageFaults) + (cycle_.pageFaults == 1 ? " page fault" : " page faults") + ", while " +
            (inBlock > elsewhere ? block : others) + " ran for ");
}

Verdict Shares::conclude() {
    shareOutOwnWork();
    std::stable_sort(shares_.begin(), shares_.end(), [](const Share& a, const Share& b) { return a.time > b.time; });
    std::vector<std::string> parts;
    for (const Share& share : shares_)
        if (parts.empty() || (parts.size() < mostNamed && share.time >= leastNamed * cycle_.span()))
            parts.push_back(share.before + formatDuration(share.time) + share.after);
    if (const Nanos inherited = cycle_.response - cycle_.span(); inherited >= leastNamed * cycle_.response)
        parts.push_back("the cycle before overran by " + formatDuration(inherited));
    return {shares_.empty() ? Cause::None : shares_.front().cause, "Tick " + std::to_string(cycle_.tick) + " took " +
                                                                       formatDuration(cycle_.response) + ": " +
                                                                       joined(parts, "; ")};
}

Verdict judgeByCounters(const LateCycle& cycle, const std::string& meanwhile) {
    const Nanos waking = cycle.start - cycle.from;
    const Nanos waited = std::clamp<Nanos>(cycle.waitedForCpu, 0, cycle.span());
    const Nanos waitedToStart = std::min(waited, waking);
    Shares shares(cycle);
    shares.add(Cause::Preempted, waited, "waited ",
               " for CPU " + std::to_string(cycle.cpu) + ", behind another task or an interrupt");
    shares.add(Cause::Unaccounted, waking - waitedToStart, "",
               " that the counters can't account for (interrupts, firmware or hypervisor" +
                   (meanwhile.empty() ? "" : ". " + meanwhile) + ")");
    shares.addOwnWork(cycle.end - cycle.start - (waited - waitedToStart));
    return shares.conclude();
}

} // namespace rtloop
