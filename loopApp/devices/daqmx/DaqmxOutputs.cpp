#include "DaqmxOutputs.h"

namespace rtloop::daqmx {
namespace {

bool anyNan(const double* values, std::size_t count) noexcept {
    return std::any_of(values, values + count, [](double value) { return std::isnan(value); });
}

} // namespace

void OnDemandOutputs::open(std::vector<std::string> channels, std::vector<Span> spans) {
    channels_ = std::move(channels);
    spans_ = std::move(spans);
    levels_.resize(channels_.size());
    createTasks();
}

void OnDemandOutputs::add(const Task& task, std::size_t channel) const {
    const char* const name = channels_[channel].c_str();
    check(spans_.empty()
              ? api.CreateDOChan(task, name, "", Val_ChanPerLine)
              : api.CreateAOVoltageChan(task, name, "", spans_[channel].low, spans_[channel].high, Val_Volts, nullptr),
          "adding " + channels_[channel]);
}

void OnDemandOutputs::addTo(const Task& task) const {
    for (std::size_t channel = 0; channel < channels_.size(); ++channel)
        add(task, channel);
}

void OnDemandOutputs::createTasks() {
    tasks_.clear();
    for (std::size_t channel = 0; channel < channels_.size(); ++channel) {
        if (apart_ || channel == 0)
            tasks_.emplace_back().create();
        add(tasks_.back(), channel);
    }
    for (const Task& task : tasks_)
        task.verify("the outputs");
    check(start(), "starting the outputs");
}

int32 OnDemandOutputs::start() noexcept {
    int32 worst = 0;
    for (const Task& task : tasks_)
        worst = worseOf(worst, api.StartTask(task));
    return worst;
}

void OnDemandOutputs::stop() noexcept {
    for (const Task& task : tasks_)
        api.StopTask(task);
}

int32 OnDemandOutputs::write(const double* values) {
    if (tasks_.empty())
        return 0;
    if (!apart_ && !anyNan(values, channels_.size()))
        return write(tasks_[0], values, channels_.size());
    if (!std::exchange(apart_, true))
        createTasks();
    int32 worst = 0;
    for (std::size_t channel = 0; channel < tasks_.size(); ++channel)
        if (!std::isnan(values[channel]))
            worst = std::min(worst, write(tasks_[channel], values + channel, 1));
    return worst;
}

int32 OnDemandOutputs::write(const Task& task, const double* values, std::size_t count) noexcept {
    int32 written = 0;
    if (!spans_.empty())
        return api.WriteAnalogF64(task, 1, false, onDemandTimeout, Val_GroupByChannel, values, &written, nullptr);
    std::transform(values, values + count, levels_.begin(), Board::isHigh);
    return api.WriteDigitalLines(task, 1, false, onDemandTimeout, Val_GroupByChannel, levels_.data(), &written,
                                 nullptr);
}

std::vector<uInt8> OnDemandOutputs::readBack() const {
    std::vector<uInt8> levels(channels_.size());
    int32 count = 0;
    int32 bytes = 0;
    if (tasks_.empty() || apart_ ||
        api.ReadDigitalLines(tasks_[0], 1, onDemandTimeout, Val_GroupByChannel, levels.data(), levels.size(), &count,
                             &bytes, nullptr) < 0)
        levels.clear();
    return levels;
}

void AnalogOutputs::open(std::vector<std::string> channels, std::vector<Span> spans) {
    values_.resize(channels.size(), NAN);
    onDemand_.open(std::move(channels), std::move(spans));
}

void AnalogOutputs::clockFrom(const std::string& source, double rate) {
    // The two tasks take turns at the channels.
    onDemand_.stop();
    clocked_.create();
    onDemand_.addTo(clocked_);
    check(api.CfgSampClkTiming(clocked_, source.c_str(), rate, Val_Rising, Val_HWTimedSinglePoint, 1),
          "setting the outputs' clock");
    check(api.SetRealTimeConvLateErrorsToWarnings(clocked_, true), "letting the outputs be late");
    clocked_.verify("the outputs' clock");
    check(onDemand_.start(), "starting the outputs");
}

void AnalogOutputs::start() {
    if (!clocked_)
        return;
    if (anyNan(values_.data(), values_.size()))
        throw Error("output=clocked writes every output at each edge, so it cannot hold one that the board cannot "
                    "read back. Give ao.safe a number");
    check(writeOnDemand(), "writing the analog outputs");
    check(writeClocked(), "starting the clocked outputs");
}

void AnalogOutputs::close() noexcept {
    if (isOnClock_ && isWaitingForEdge())
        writeOnDemand(); // it cannot throw, since clocked outputs have no NaN
    clocked_.clear();
    onDemand_.close();
    isOnClock_ = inCycle_ = false;
}

void AnalogOutputs::beginCycle(bool sawEdge) noexcept {
    inCycle_ = true;
    if (sawEdge && isWaitingForEdge())
        --edgesNeeded_;
}

int32 AnalogOutputs::write(const Actuators& wanted) {
    for (std::size_t channel = 0; channel < values_.size(); ++channel) {
        // Two, since the next tick's edge may have passed already.
        if (std::exchange(values_[channel], wanted[channel]) != wanted[channel])
            edgesNeeded_ = 2;
    }
    if (std::exchange(inCycle_, false) && clocked_)
        return writeClocked();
    return isOnClock_ && !isWaitingForEdge() ? 0 : writeOnDemand();
}

int32 AnalogOutputs::writeClocked() noexcept {
    int32 status = 0;
    if (!std::exchange(isOnClock_, true)) {
        onDemand_.stop();
        status = api.StartTask(clocked_);
    }
    int32 written = 0;
    if (status >= 0)
        status = worseOf(status, api.WriteAnalogF64(clocked_, 1, false, onDemandTimeout, Val_GroupByChannel,
                                                    values_.data(), &written, nullptr));
    if (status < 0)
        edgesNeeded_ = 2;
    return status;
}

int32 AnalogOutputs::writeOnDemand() {
    if (isOnClock_) {
        api.StopTask(clocked_);
        if (const int32 status = onDemand_.start(); status < 0)
            return status;
        isOnClock_ = false;
    }
    const int32 status = onDemand_.write(values_.data());
    if (status >= 0)
        edgesNeeded_ = 0;
    return status;
}

} // namespace rtloop::daqmx
