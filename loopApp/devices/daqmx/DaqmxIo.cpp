#include <rtloop/io/probe/Probe.h>

#include "ClockedOutputs.h"
#include "DaqmxConversion.h"
#include "DaqmxDevice.h"
#include "DaqmxOutputs.h"

namespace rtloop {

using namespace daqmx;

class DaqmxIo final : public Board, public ClockedOutputs {
    using Role = BoardOptions::Role;

    void declare(Declaration& node) override {
        declareBoard(node, {"NI-DAQmx's name for the board, such as Dev1", "such as PFI0, RTSI0 or PXI_Trig0", true});
        const auto terminal = Spec::choice({"default", "rse", "nrse", "diff", "pseudodiff"});
        static constexpr int32 codes[] = {Val_Cfg_Default, Val_RSE, Val_NRSE, Val_Diff, Val_PseudoDiff};
        for (const Value& each : node.perChannel("ai", options_.aiChannels.size(), "reference", terminal,
                                                 "Input reference: single-ended or differential"))
            terminals_.push_back(codes[each.integer()]);
        clocksOutputs_ = node.option("output", Spec::choice({"ondemand", "clocked"}),
                                     "Whether the analog outputs change at once, or at the next edge of the clock")
                             .integer() == 1;
        clockOut_ = node.option("clockOut", Spec::text().length(1, 200), "A terminal to put the clock out on").text;
        diPort_ = node.option("diPort", Spec::integer(0).range(0, 255), "The port that has diLines").integer();
        doPort_ =
            node.option("doPort", Spec::integer(0).range(0, 255), "The port that has doLines and the marker").integer();
        node.output(late_, "late", "Times that NI-DAQmx found the loop late");
    }

    bool clocksOutputs() const noexcept override { return clocksOutputs_; }

    void probe() override { loadLibrary(); }

    void prepare(Setup& setup) override {
        Board::prepare(setup);
        if (options_.isClocked() && options_.rate == 0)
            throw Error("NI-DAQmx must know the clock's rate: give loopCreate the nominal rate=");
        if (!options_.isClocked() && (clocksOutputs_ || !clockOut_.empty()))
            throw Error("output=clocked and clockOut= need a clock: make this node the trigger, or give it clock=");
        if (clocksOutputs_ && ao_.size() == 0)
            throw Error("output=clocked has no effect without aoChannels=");
        clockSource_ = terminalNamed(options_.clockInput);
        if (options_.role == Role::Follower)
            share(dynamic_cast<const DaqmxIo*>(&setup.node(setup.loop().trigger)));
        waitsForEdge_ = clocksOutputs_ && options_.role == Role::Trigger;
        period_ = setup.loop().period();
        spareScan_.resize(volts_.size());
        levels_.resize(di_.size());
        wantedLevels_.resize(do_.size());
    }

    void share(const DaqmxIo* trigger) {
        if (clocksOutputs_ && !(trigger && trigger->clocksOutputs_))
            throw Error("output=clocked: the trigger must be a daqmx with output=clocked too");
        if (!clockSource_.empty())
            return;
        if (!trigger)
            throw Error("NI-DAQmx cannot route the trigger's clock here: wire it to a terminal, as in via=PFI0");
        clockSource_ = trigger->terminalNamed("ai/SampleClock");
    }

    std::string terminalNamed(const std::string& name) const {
        return name.empty() || name[0] == '/' ? name : "/" + options_.device + "/" + name;
    }

    WarningListener reportWarnings() {
        return WarningListener([this](const std::string& text) { report_.warn(text); });
    }

    /// Everything is checked before an output is touched.
    void open() override {
        report_.clear();
        const WarningListener listener = reportWarnings();
        const DeviceInfo device(options_.device);
        const auto line = [](int port) { return "port" + std::to_string(port) + "/line"; };
        const auto inputs = device.channels(Dev_AI_PhysicalChans, "ai", options_.aiChannels, "aiChannels");
        const auto outputs = device.channels(Dev_AO_PhysicalChans, "ao", options_.aoChannels, "aoChannels");
        const auto inputLines = device.channels(Dev_DI_Lines, line(diPort_), options_.diLines, "diLines");
        const auto outputLines = device.channels(Dev_DO_Lines, line(doPort_), options_.doLines, "doLines");
        const auto marker = device.channels(
            Dev_DO_Lines, line(doPort_), std::vector(options_.marker ? 1 : 0, options_.marker.value_or(0)), "marker");
        const std::vector<Span> ranges = device.requireRanges(Dev_AI_VoltageRngs, options_.aiSpans, "ai");
        for (std::size_t channel = 0; channel < ranges.size(); ++channel) {
            // The driver gives volts and no codes. The last code of 12 bits or more lies within this of the range.
            const auto [low, high] = ranges[channel];
            setRails(channel, {low, high - (high - low) / 4096}, ranges[channel]);
        }
        device.requireRanges(Dev_AO_VoltageRngs, options_.aoSpans, "ao");
        if (options_.isClocked())
            device.requireClockedInput(options_.rate, inputs.size());
        if (clocksOutputs_)
            device.requireClockedOutput(options_.rate);
        for (const std::string& output : outputs)
            claim(output);
        claimLines(device.name() + "/port" + std::to_string(diPort_),
                   device.name() + "/port" + std::to_string(doPort_));

        if (!inputs.empty())
            openScan(device, inputs, ranges);
        if (!inputLines.empty())
            openInputLines(inputLines);
        analogOutputs_.open(outputs, options_.aoSpans);
        if (clocksOutputs_)
            analogOutputs_.clockFrom(terminalNamed("ai/SampleClock"), options_.rate);
        findAnalogOutputs(device);
        marker_.open(marker);
        const double low = 0;
        check(marker_.write(&low), "lowering the marker");
        openOutputLines(outputLines);
    }

    /// A line that was an input is driven from here on, at first to whatever its latch holds. So this comes last,
    /// and the first write begins with the lines.
    void openOutputLines(const std::vector<std::string>& lines) {
        digitalOutputs_.open(lines);
        const std::vector<uInt8> levels = digitalOutputs_.readBack();
        for (std::size_t line = 0; line < levels.size(); ++line)
            do_.assume(line, levels[line]);
        linesAreUnwritten_ = true;
    }

    void openScan(const DeviceInfo& device, const std::vector<std::string>& channels, const std::vector<Span>& ranges) {
        scanTask_.create();
        for (std::size_t channel = 0; channel < channels.size(); ++channel)
            check(api.CreateAIVoltageChan(scanTask_, channels[channel].c_str(), "", terminals_[channel],
                                          options_.aiSpans[channel].low, options_.aiSpans[channel].high, Val_Volts,
                                          nullptr),
                  "adding " + channels[channel]);
        if (options_.isClocked())
            setClock();
        paceConversions(scanTask_, device, options_, ranges, report_);
        if (options_.makesClock()) {
            double actual = 0;
            check(api.GetTimingAttribute(scanTask_, SampClk_Rate, &actual), "asking for the clock's rate");
            options_.requireRate(actual);
        }
    }

    void openInputLines(const std::vector<std::string>& lines) {
        lineTask_.create();
        for (const std::string& each : lines)
            check(api.CreateDIChan(lineTask_, each.c_str(), "", Val_ChanPerLine), "adding " + each);
        lineTask_.verify("the digital inputs");
    }

    void setClock() {
        const std::string doing = "setting the inputs' clock";
        const int32 waitMode = options_.polls ? Val_Poll : Val_WaitForInterrupt;
        check(api.CfgSampClkTiming(scanTask_, clockSource_.c_str(), options_.rate,
                                   options_.fallingEdge ? Val_Falling : Val_Rising, Val_HWTimedSinglePoint, 1),
              doing);
        // The driver wants the two wait modes to agree.
        check(api.SetReadAttribute(scanTask_, Read_WaitMode, waitMode), doing);
        check(api.SetRealTimeWaitForNextSampClkWaitMode(scanTask_, waitMode), doing);
        check(api.SetRealTimeConvLateErrorsToWarnings(scanTask_, true), doing);
        // It would hide lateness for the first 100 ticks.
        check(api.SetRealTimeNumOfWarmupIters(scanTask_, 0), doing);
        // NI has two ways to find lateness, and a loop must use only one.
        check(api.SetRealTimeReportMissedSamp(scanTask_, options_.role == Role::Trigger && !waitsForEdge_), doing);
        if (!clockOut_.empty())
            check(api.ExportSignal(scanTask_, Val_SampleClock, terminalNamed(clockOut_).c_str()),
                  "clockOut=" + clockOut_);
    }

    void findAnalogOutputs(const DeviceInfo& device) {
        // What was written is more exact than a measurement that agrees with it, so a held output does not creep.
        constexpr double agreement = 0.02;
        for (std::size_t channel = 0; channel < ao_.size(); ++channel) {
            const double measured = device.measureOutput(options_.aoChannels[channel]);
            double& last = analogOutputs_.last(channel);
            if (std::isnan(measured))
                continue;
            if (!(std::fabs(measured - last) < agreement))
                last = std::clamp(measured, options_.aoSpans[channel].low, options_.aoSpans[channel].high);
            ao_.assume(channel, last);
        }
    }

    /// The inputs come last, since the outputs run on their clock.
    void start() override {
        const WarningListener listener = reportWarnings();
        forgetScans();
        analogOutputs_.start();
        for (const Task* task : {&lineTask_, &scanTask_})
            if (*task)
                check(api.StartTask(*task), "starting the inputs");
        printWarnings();
        lastEdge_ = MonotonicClock::now();
        owesWait_ = isLate_ = false;
        overruns_ = 0;
    }

    void close() noexcept override {
        analogOutputs_.close();
        digitalOutputs_.close();
        marker_.close();
        scanTask_.clear();
        lineTask_.clear();
    }

    Waited awaitScan(Nanos timeout, std::uint64_t& missed) override {
        const Nanos deadline = MonotonicClock::now() + timeout;
        for (Nanos left = timeout;; left = std::max<Nanos>(deadline - MonotonicClock::now(), 0)) {
            const bool isWait = owesWait_;
            bool32 reportedLate = false;
            const int32 status = isWait ? api.WaitForNextSampleClock(scanTask_, toSeconds(left), &reportedLate)
                                        : readScan(toSeconds(left));
            if (status == ErrorSamplesNotYetAvailable || status == ErrorOperationTimedOut) {
                // A silent clock has no ticks to miss.
                if (!isLate_)
                    lastEdge_ = std::max(lastEdge_, deadline - period_);
                return Waited::TimedOut;
            }
            if (status < 0 && !survivesOverrun(status))
                return Waited::Failed;
            isLate_ |= status < 0 || reportedLate || status == WarningReadNotCompleteBeforeSampClk ||
                       status == WarningWaitForNextSampClkDetectedMissedSampClk;
            owesWait_ = false;
            if (status >= 0 && !isWait)
                break;
        }
        owesWait_ = waitsForEdge_;
        overruns_ = 0;
        missed = countMissed();
        return Waited::Tick;
    }

    /// A loop that is three ticks late gets an error even so. If the task does not get over it, it is restarted.
    bool survivesOverrun(int32 status) {
        const bool isOverrun = status == ErrorWaitForNextSampleClockOrReadDetected3OrMoreMissedSampClks ||
                               status == ErrorWaitForNextSampClkDetected3OrMoreSampClks ||
                               status == ErrorWaitForNextSampClkDetectedMissedSampClk ||
                               status == ErrorReadNotCompleteBeforeSampClk;
        if (!isOverrun || ++overruns_ > mostOverruns)
            return succeeded(status, "reading the analog inputs");
        if (overruns_ % 2 == 1)
            return true;
        api.StopTask(scanTask_);
        return succeeded(api.StartTask(scanTask_), "restarting the analog inputs");
    }

    /// The driver says that ticks were lost, but not how many. Over one stall, the host's clock is good enough.
    std::uint64_t countMissed() noexcept {
        const Nanos now = MonotonicClock::now();
        const Nanos ticks = isLate_ ? std::max<Nanos>((now - lastEdge_) / period_, 2) : 1;
        late_[0] += std::exchange(isLate_, false);
        // The scan is less than a period old. Within that, the edge is taken to be on the grid of the earlier
        // ones, which may drift by 200 ppm against the host.
        const Nanos elapsed = ticks * period_;
        lastEdge_ = std::clamp(lastEdge_ + elapsed + elapsed / 5000, now - period_, now);
        return ticks - 1;
    }

    int32 readScan(double timeout) noexcept {
        int32 count = 0;
        const int32 status = api.ReadAnalogF64(scanTask_, 1, timeout, Val_GroupByChannel, spareScan_.data(),
                                               spareScan_.size(), &count, nullptr);
        if (status >= 0 && count == 1)
            volts_.swap(spareScan_);
        return status >= 0 && count != 1 ? ErrorSamplesNotYetAvailable : status;
    }

    bool convertNow() override { return succeeded(readScan(onDemandTimeout), "reading the analog inputs"); }

    bool readLines() override {
        int32 count = 0;
        int32 bytes = 0;
        if (!succeeded(api.ReadDigitalLines(lineTask_, 1, onDemandTimeout, Val_GroupByChannel, levels_.data(),
                                            levels_.size(), &count, &bytes, nullptr),
                       "reading the digital inputs"))
            return false;
        for (std::size_t line = 0; line < levels_.size(); ++line)
            di_.set(line, levels_[line]);
        return true;
    }

    bool read(const Cycle& cycle) override {
        if (!Board::read(cycle))
            return false;
        analogOutputs_.beginCycle(hasNewScan());
        return true;
    }

    /// The lines are written even if the analog outputs fail, since one of them may be an interlock.
    bool write() override {
        if (std::exchange(linesAreUnwritten_, false))
            writeLines();
        const bool wroteAnalog = succeeded(analogOutputs_.write(ao_), "writing the analog outputs");
        return writeLines() && wroteAnalog;
    }

    bool writeLines() {
        for (std::size_t line = 0; line < wantedLevels_.size(); ++line)
            wantedLevels_[line] = do_[line];
        return succeeded(digitalOutputs_.write(wantedLevels_.data()), "writing the digital outputs");
    }

    bool mark(bool high) override {
        const double level = high ? 1 : 0;
        return succeeded(marker_.write(&level), "writing the marker");
    }

    bool succeeded(int32 status, const char* doing) noexcept {
        return status >= 0 || fail(doing, ": DAQmx error ", status, ": ", ErrorText().view());
    }

    /// In a row, without a scan between them.
    static constexpr int mostOverruns = 8;

    std::vector<int32> terminals_;
    std::string clockSource_, clockOut_;
    int diPort_ = 0, doPort_ = 0;
    bool clocksOutputs_ = false;
    bool waitsForEdge_ = false;

    Task scanTask_, lineTask_;
    AnalogOutputs analogOutputs_;
    OnDemandOutputs digitalOutputs_, marker_;
    /// A read that times out may have written to its array.
    std::vector<double> spareScan_;
    std::vector<uInt8> levels_;
    std::vector<double> wantedLevels_;

    Output late_;
    Nanos period_ = 0;
    Nanos lastEdge_ = 0;
    bool linesAreUnwritten_ = false;
    bool owesWait_ = false;
    bool isLate_ = false;
    int overruns_ = 0;
};

RTLOOP_NODE_TYPE(DaqmxIo, "daqmx", "An NI board, such as the 6255, through NI-DAQmx. Not run on hardware.");
RTLOOP_PROBE("daqmx", DeviceInfo::describeAll);

} // namespace rtloop
