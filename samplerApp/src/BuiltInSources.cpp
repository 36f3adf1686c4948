#include "BuiltInSources.h"

#include <algorithm>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>
#include <rtloop/options/Numbers.h>

#include "SiteSources.h"

namespace rtloop {
namespace {

const std::vector<std::string> builtInNames{"timer", "signal", "packet", "gpio"};

/// A kernel timer wakes the thread, as in cyclictest.
class TimerSource final : public Source {
    rtloopSample take(Nanos due, StageTrace& trace) override {
        MonotonicClock::sleepUntil(due);
        return trace.split({Journey::Route::Timer, due, noTime, noTime, MonotonicClock::now()});
    }
};

} // namespace

void throwTimeout(const std::string& what, Nanos timeout) {
    throw Error(what + " within " + formatNumber(toSeconds(timeout), "s"));
}

bool isBuiltInSource(const std::string& name) {
    return std::count(builtInNames.begin(), builtInNames.end(), lowerCase(name)) != 0;
}

std::unique_ptr<Source> makeSource(const std::string& samplerName, const SamplerOptions& options, Options& given) {
    const std::string threadName = "source-" + samplerName;
    const std::string name = lowerCase(options.source);
    if (name == "gpio")
        return makeGpioSource(threadName, options, given);
    std::unique_ptr<Source> source = findSiteSource(name);
    if (!source && !isBuiltInSource(name)) {
        std::vector<std::string> known = siteSourceNames();
        known.insert(known.begin(), builtInNames.begin(), builtInNames.end());
        throw Error("source=" + options.source + ": no such source. " + suggestion(name, known));
    }
    given.refuseUnknown();
    if (name == "timer")
        return std::make_unique<TimerSource>();
    if (name == "signal")
        return makeSignalSource(threadName, options);
    if (name == "packet")
        return makePacketSource(threadName, options);
    return source;
}

} // namespace rtloop
