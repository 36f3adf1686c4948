#include "CaptureTriggers.h"

#include <rtloop/options/Numbers.h>

namespace rtloop {

void CaptureTriggers::declare(Declaration& node, std::size_t samples, bool isGated) {
    samples_ = samples;
    isGated_ = isGated;
    if (node.option("arm", Spec::flag(), "Be armed from the start").flag())
        armedFrom_ = 0;
    node.parameter(pre_, "pre", Spec::integer(std::floor(samples_ / 2.0)).atLeast(0),
                   "Cycles before the trigger. The default is half, and a post-mortem has at least half");
    node.parameter(mode_, "mode", Spec::choice({"manual", "rising", "falling", "missed"}),
                   "What triggers it while armed. `missed` is a missed tick, or a Response above the period");
    node.parameter(channel_, "channel", Spec::integer(0).atLeast(0), "Trigger channel, counted from 0");
    node.parameter(level_, "level", Spec::number(0), "Trigger level, for rising or falling");
    node.parameter(rearm_, "rearm", Spec::flag(), "Arm again after each capture");
    node.parameter(onFault_, "onFault", Spec::flag(true), "Leave a post-mortem of every fault");
    node.check([this](const Values& values) { check(values); });
}

void CaptureTriggers::refuseArmingIfGated() const {
    if (armedFrom_)
        refuseIfGated("arm");
}

void CaptureTriggers::join(Loop& loop, const CapturePlan& plan, Recorder& recorder, CaptureHistory& history,
                           const Values& values) {
    loop_ = &loop;
    plan_ = &plan;
    recorder_ = &recorder;
    history_ = &history;
    check(values);
}

void CaptureTriggers::arm() {
    refuseIfGated("Arm");
    armedFrom_ = recorder_->nextSample();
}

void CaptureTriggers::force() {
    refuseIfGated("Trigger");
    forcedAt_ = forcedAt_.value_or(recorder_->nextSample());
}

void CaptureTriggers::takeRow(const Sample& sample, Word faults, CapturePvs& pvs) {
    for (Triggered& each : triggered_)
        ++each.post;
    triggerOnFaults(faults);
    triggerOnRow(sample);
    finish(pvs, false);
}

void CaptureTriggers::takeFaults(Word faults, CapturePvs& pvs) {
    triggerOnFaults(faults);
    finish(pvs, false);
}

void CaptureTriggers::check(const Values& values) const {
    if (values[pre_].number >= samples_)
        throw Error("pre=" + formatNumber(values[pre_].number) +
                    " leaves no room for the trigger. Accepted: " + "0 to " + std::to_string(samples_ - 1) + ".");
    if (plan_ && values[channel_].number >= plan_->columns.size())
        throw Error("channel=" + formatNumber(values[channel_].number) +
                    " is none of the signals. Accepted: " + "0 to " + std::to_string(plan_->columns.size() - 1) + ".");
    if (values[mode_].choice<Mode>() != Mode::Manual)
        refuseIfGated("mode");
}

/// The next shot would take that capture's place in the waveforms.
void CaptureTriggers::refuseIfGated(const std::string& what) const {
    if (isGated_)
        throw Error(what + ": a capture with a gate is triggered only by that, and by faults. Add another capture");
}

void CaptureTriggers::disarm() {
    armedFrom_ = forcedAt_ = std::nullopt;
    triggered_.remove_if([](const Triggered& each) { return !each.isFault; });
}

void CaptureTriggers::triggerOnRow(const Sample& sample) {
    const std::size_t channel = setting(channel_).integer();
    previousRow_.resize(plan_->columns.size(), NAN);
    const double before = previousRow_[channel];
    for (std::size_t column = 0; column < previousRow_.size(); ++column)
        previousRow_[column] = history_->newest(column);
    if (forcedAt_ && sample.number >= *forcedAt_)
        return triggerOnce("Trigger was pressed");
    if (!armedFrom_ || sample.number < *armedFrom_)
        return;
    const Mode mode = setting(mode_).choice<Mode>();
    const double value = previousRow_[channel];
    const double level = setting(level_).number;
    const Nanos period = loop_->options().period();
    if (mode == Mode::Rising && before < level && value >= level)
        triggerOnce(plan_->columns[channel].name + " rose to " + formatNumber(level));
    else if (mode == Mode::Falling && before > level && value <= level)
        triggerOnce(plan_->columns[channel].name + " fell to " + formatNumber(level));
    else if (mode == Mode::Missed && sample.missed != 0)
        triggerOnce("missed ticks: " + std::to_string(sample.missed));
    else if (mode == Mode::Missed && period != 0 && sample.due != noTime && sample.end - sample.due > period)
        triggerOnce("a Response of " + formatNumber(toSeconds(sample.end - sample.due), "s") + " was late");
}

/// It takes the place of a capture that is still being filled.
void CaptureTriggers::triggerOnce(std::string cause) {
    disarm();
    trigger(std::move(cause), false);
}

void CaptureTriggers::triggerOnFaults(Word count) {
    while (faultsHandled_ < count) {
        const std::string cause = loop_->supervisor().causeOfFault(++faultsHandled_);
        if (setting(onFault_).flag())
            trigger("fault: " + cause, true);
    }
}

void CaptureTriggers::trigger(std::string cause, bool isFault) {
    cause.resize(std::min(cause.size(), CaptureHistory::longestCause));
    // A post-mortem is for what led to the fault, however little of that a triggered capture wants.
    const std::size_t pre = std::max<std::size_t>(setting(pre_).integer(), isFault ? samples_ / 2 : 0);
    triggered_.push_back({std::move(cause), isFault, samples_ - 1 - pre});
}

void CaptureTriggers::finishEarly(CapturePvs& pvs) {
    if (forcedAt_)
        triggerOnce("Trigger was pressed");
    finish(pvs, true);
}

void CaptureTriggers::finish(CapturePvs& pvs, bool evenIfShort) {
    triggered_.remove_if([&](const Triggered& each) {
        if (!evenIfShort && each.post != each.postWanted)
            return false;
        Recording recording = history_->describeCapture(each.post);
        recording.cause = each.cause;
        recording.isPostMortem = each.isFault ? 1 : 0;
        pvs.add(std::move(recording), *history_, history_->received());
        // Not from the next row: one capture an update is all that can be shown.
        if (!each.isFault && setting(rearm_).flag())
            armedFrom_ = recorder_->nextSample();
        return true;
    });
}

} // namespace rtloop
