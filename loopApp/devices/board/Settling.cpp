#include "Settling.h"

#include <algorithm>

namespace rtloop {
namespace {

/// What NI-DAQmx adds to the converter's time when it knows nothing of the signals.
constexpr Nanos cautiousPadding = 10 * microsecond;

/// To 1 LSB after a full-scale step, from the NI 6255's data sheet. No driver reports it.
Nanos amplifierTime(Span range) {
    const double width = range.high - range.low;
    return width >= 2 ? 1600 : width >= 1 ? 2500 : 8000;
}

} // namespace

Nanos settlingTime(Nanos converterTime, const std::vector<Span>& ranges) {
    if (ranges.size() < 2)
        return converterTime;
    const Nanos cautious = converterTime + cautiousPadding;
    // A signal on a wide range overdrives the amplifier on a narrow one, which the data sheet does not cover.
    const auto differs = [&](Span range) { return range.low != ranges[0].low || range.high != ranges[0].high; };
    if (std::any_of(ranges.begin(), ranges.end(), differs))
        return cautious;
    // The 6255 needs twice its converter's time, and a slower converter comes with a slower amplifier.
    return std::min(std::max(2 * converterTime, amplifierTime(ranges[0])), cautious);
}

} // namespace rtloop
