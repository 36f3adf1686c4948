#include "DaqmxConversion.h"

#include "Settling.h"

namespace rtloop::daqmx {
namespace {

constexpr const char* theInputs = "the analog inputs";

Nanos periodOf(double rate) {
    return std::llround(second / rate);
}

void setConversion(const Task& scan, Nanos time) {
    // From whole nanoseconds, since a rate that is a hair too high is rounded up by a whole tick of the board's timer.
    check(api.SetTimingAttribute(scan, AIConv_Rate, static_cast<double>(second) / static_cast<double>(time)),
          "setting the conversion rate");
    scan.verify(theInputs);
}

std::optional<Nanos> askConversion(const Task& scan, int32 attribute) {
    double rate = 0;
    if (api.GetTimingAttribute(scan, attribute, &rate) < 0 || !(rate > 0))
        return std::nullopt;
    return periodOf(rate);
}

/// Left alone, the driver pads each conversion by 10 µs, or spreads them over the period if that does not fit.
void convertAsSoonAsSettled(const Task& scan, const DeviceInfo& device, const BoardOptions& options,
                            const std::vector<Span>& ranges, BoardReport& report) {
    // The task's own limit includes that of any signal conditioning.
    const Nanos needed = std::max(settlingTime(periodOf(device.singleChannelRate()), ranges),
                                  askConversion(scan, AIConv_MaxRate).value_or(0));
    if (needed > options.longestConversion()) {
        report.warnOfUnsettledInputs(askConversion(scan, AIConv_Rate).value_or(needed), needed);
        return;
    }
    try {
        setConversion(scan, needed);
    } catch (const Error& error) {
        report.warn(std::string("NI-DAQmx keeps its own, slower conversion rate: ") + error.what());
        check(api.ResetTimingAttribute(scan, AIConv_Rate), "resetting the conversion rate");
        scan.verify(theInputs);
    }
}

} // namespace

void paceConversions(const Task& scan, const DeviceInfo& device, const BoardOptions& options,
                     const std::vector<Span>& ranges, BoardReport& report) {
    if (options.convert > 0) {
        options.requireScanWithinPeriod(toNanos(options.convert));
        setConversion(scan, toNanos(options.convert));
    } else {
        scan.verify(theInputs);
        if (device.samplesSimultaneously()) {
            report.setScanTime(0);
            return;
        }
        convertAsSoonAsSettled(scan, device, options, ranges, report);
    }
    if (const auto conversion = askConversion(scan, AIConv_Rate))
        report.setScanTime(*conversion * static_cast<Nanos>(ranges.size()));
}

} // namespace rtloop::daqmx
