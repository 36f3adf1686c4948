#include "SequenceBlock.h"

#include "Rehearsal.h"
#include "SequenceSlips.h"
#include "StatePaths.h"

namespace rtloop {

void SequenceBlock::declare(Declaration& node) {
    constexpr auto noFlow = OutputSpec::Flow::None;
    parts_.declare(node);
    node.output(state_, "state", "The state, counted from 0").flows(noFlow);
    node.output(time_, "time", "Time since the state began").flows(noFlow).unit("s");
    node.output(pulse_, "pulse", "1 from a pulse's first cycle to its last").flows(noFlow);
    node.output(shot_, "shot", "Number of the latest pulse, from 1").flows(noFlow);
    player_.declare(node, spec());
    orders_.declare(node, spec(), parts_.parameters, state_);
    declareButtons(node);
    placeOfSchedule_ = node.derivations.size();
    node.derive(schedule_, [this](const Values& values) { return PulseSchedule(spec(), parts_.parameters, values); });
    node.wantsAfterCycle = true;
    period_ = node.loop.rate > 0 ? node.loop.period() : 0;
}

void SequenceBlock::declareButtons(Declaration& node) {
    node.button(abort_, "abort", "End the pulse with a soft landing");
    commands_.resize(spec().commands.size());
    for (std::size_t index = 0; index < commands_.size(); ++index) {
        if (index == spec().timed)
            (timedStart_ = std::make_unique<TimedStart>())->declare(node);
        else
            node.button(commands_[index], spec().commands[index], "A command");
    }
}

void SequenceBlock::prepare(Setup& setup) {
    parts_.prepare(setup);
    player_.prepare(setup);
    queue_.prepare();
    machine_.prepare(setup);
    if (timedStart_)
        timedStart_->prepare(setup);
    for (const SequenceSpec::State& state : spec().states)
        stateNames_.push_back(state.name);
}

void SequenceBlock::fitIn(const Surroundings&, Setup&) {
    for (SignalCondition& condition : parts_.conditions)
        if (condition.findLateInputs(state_))
            readingLater_.push_back(&condition);
    state_.set(static_cast<double>(spec().start));
}

double SequenceBlock::constantIn(const NodeValues& values, std::size_t state, const Output& out,
                                 std::size_t index) const {
    const auto* const schedule = static_cast<const PulseSchedule*>(values.derived[placeOfSchedule_].get());
    return orders_.constantIn(schedule->states[state], out, index);
}

void SequenceBlock::heed(const AbortSource& source) {
    if (!spec().states.empty())
        requireLanding(spec(), name());
    machine_.guards.push_back(&source);
}

void SequenceBlock::review(std::map<std::size_t, Value>& written, const Values& present, bool isLive) const {
    if (timedStart_)
        timedStart_->review(written, present, isLive);
}

std::vector<ScheduleExcess> SequenceBlock::rehearse(const Values& values, Forecast& forecast,
                                                    const std::vector<LimitedElement>& limits) const {
    return rehearseSchedule(spec(), PulseSchedule(spec(), parts_.parameters, values),
                            {player_.outputs(), state_, pulse_}, period_, forecast, limits);
}

StateMachine::Requests SequenceBlock::gatherRequests(const Cycle& cycle) noexcept {
    StateMachine::Requests requests;
    requests.abort = abort_.pressed();
    for (std::size_t index = 0; index < commands_.size(); ++index)
        requests.commands |= std::uint64_t{commands_[index].pressed()} << index;
    if (!timedStart_)
        return requests;
    if ((requests.abort || machine_.isInterrupted(cycle)) && timedStart_->cancel())
        machine_.noteIgnored(cycle, spec().timed, Happening::Cause::Cancelled);
    const TimedStart::Outcome outcome = timedStart_->step(cycle);
    if (outcome == TimedStart::Outcome::Late)
        machine_.noteIgnored(cycle, spec().timed, Happening::Cause::Late);
    requests.commands |= std::uint64_t{outcome == TimedStart::Outcome::Due} << spec().timed;
    requests.timedTicksAgo = timedStart_->ticksAgo();
    return requests;
}

void SequenceBlock::step(const Cycle& cycle) {
    const StateMachine::Failure failure = machine_.step(cycle, *schedule_, gatherRequests(cycle));
    if (RTLOOP_RARELY(failure != StateMachine::Failure::None))
        fail(failure);
    if (RTLOOP_RARELY(machine_.hasLeftTimedState()) && timedStart_->cancel())
        machine_.noteIgnored(cycle, spec().timed, Happening::Cause::LeftBehind);
    // This cycle's state is now decided.
    const std::size_t state = machine_.state();
    const Nanos time = machine_.time();
    player_.play(schedule_->states[state], time);
    state_.set(static_cast<double>(state));
    time_.set(exactSeconds(time));
    pulse_.set(machine_.isInPulse());
    shot_.set(static_cast<double>(machine_.shot()));
}

void SequenceBlock::fail(StateMachine::Failure failure) noexcept {
    const std::string& state = stateNames_[machine_.state()];
    if (failure == StateMachine::Failure::LandingTooLong)
        trip("the landing has not ended within ", exactSeconds(schedule_->longestLanding), " s, and is in ", state);
    else if (failure == StateMachine::Failure::AbortWithoutLanding)
        trip("abort was pressed, and ", state, " has no onAbort");
    else
        trip(machine_.failedTransition().condition, " cannot be evaluated, and ", state, " has no onAbort");
}

void SequenceBlock::afterCycle(const Cycle& cycle) noexcept {
    machine_.afterCycle(cycle);
    for (SignalCondition* condition : readingLater_)
        condition->noteLateMarks();
    isInPulse_.store(machine_.isInPulse(), std::memory_order_relaxed);
    hindrance_.store(machine_.hindrance(), std::memory_order_relaxed);
}

std::vector<ReviewsStates::Flaw> SequenceBlock::stateFlaws() const {
    std::vector<Flaw> flaws = findFlawsInPaths(spec());
    for (const auto& more : {findMisspeltCommands(spec()), findWaveformsCutShort(spec(), *schedule_)})
        flaws.insert(flaws.end(), more.begin(), more.end());
    return flaws;
}

std::string SequenceBlock::showSchedule(const Values& inUse) {
    const std::vector<Flaw> flaws = findWaveformsCutShort(spec(), PulseSchedule(spec(), parts_.parameters, inUse));
    std::string text = flaws.empty() ? "" : flaws.front().text;
    if (flaws.size() > 1)
        text += ". Other waveforms that are cut short: " + std::to_string(flaws.size() - 1);
    report_.warnOfSchedule(text);
    return text;
}

void SequenceBlock::linearize(const Output& out, std::size_t index, LinearForm& form) const {
    if (&out == &time_ || player_.isMoving(out, schedule_->states[machine_.state()], machine_.time()))
        form.moves(form.of(out, index), "is playing");
}

void SequenceBlock::publish(const Published& loop) {
    report_.publish(static_cast<std::size_t>(loop.signals[state_.offset()]), loop.valid, hindrance_.load());
}

RTLOOP_NODE_TYPE(SequenceBlock, "sequence",
                 "A state machine for pulsed machines, with waveforms, conditions, time-outs, commands and a soft "
                 "landing. [Sequences](sequence.md) has its rules.");

} // namespace rtloop
