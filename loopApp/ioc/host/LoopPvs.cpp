#include "LoopPvs.h"

#include <rtloop/options/Names.h>

#include "RecordNames.h"

namespace rtloop {
namespace {

using Type = Pv::Type;

constexpr double rateTolerance = 0.05;

/// Delays are counted in whole cycles, and Exec is far shorter than a wake-up.
double histMaxFor(std::size_t measure, double threshold) {
    return measure == execMeasure ? 10 : measure == delayMeasure ? 20 * threshold : 200;
}

Severity severityOf(State state) {
    return state == State::Disabled || state == State::Running ? Severity::None : Severity::Major;
}

} // namespace

LoopPvs::LoopPvs(PvTable& table, ChangeLog& changes)
    : table_(table), changes_(changes), state_(table.add("State", Type::Int32)), fault_(table.add("Fault", Type::Text)),
      enableReadback_(table.add("Enable_RBV", Type::Int32)), realtime_(table.add("Realtime", Type::Int32)),
      realtimeWhy_(table.add("RealtimeWhy", Type::Text)), rate_(table.add("Rate", Type::Float64)),
      cycles_(table.add("Cycles", Type::Int64)), missed_(table.add("Missed", Type::Int64)),
      pending_(table.add("Pending", Type::Int32)), margin_(table.add("Wake:Margin", Type::Float64)),
      recentMax_(table.add("Recent:Max", Type::Float64)), recentOver_(table.add("Recent:Over", Type::Float64)),
      recentMissed_(table.add("Recent:Missed", Type::Int64)),
      recentWindow_(table.addSetting("Recent:Window", Spec::number(5).unit("s").range(0.1, 3600))),
      enable_(table.addCommand("Enable", Type::Int32, {[this](const Value& value) { return enable(value); }, true})),
      hold_(table.addCommand("Hold", Type::Int32, {[this](const Value& value) { return hold(value); }})),
      apply_(table.addCommand("Apply", Type::Int32, {[this](const Value& value) { return apply(value); }})),
      clearFault_(table.addCommand("ClearFault", Type::Int32,
                                   {[this](const Value& value) { return clearFault(value); }, true})),
      tick_(table.add("Tick", Type::Int64)), profile_(table) {
    enable_.set(0.0);
    hold_.set(0.0);
    apply_.set(0.0);
    clearFault_.set(0.0);
    clearFault_.staysUnderWay = [this] { return loop_ && loop_->supervisor().isRecovering(); };
    table.addButton("Reset", [this] {
        const Lock lock(statisticsMutex_);
        if (statistics_)
            statistics_->reset();
        if (tai_)
            tai_->reset();
    });
    table.addTemplate("loop.template");

    for (const char* name : loopMeasureNames)
        measures_.emplace_back(table, name);
    for (const Pv& pv : table.entries())
        reserved_.push_back(pv.name());
}

void LoopPvs::refuseReserved(const std::string& nodeName) const {
    refuseReservedName(nodeName, reserved_);
}

Loop& LoopPvs::loop() {
    if (!loop_)
        throw Error("the loop is invalid: " + fault_.read().value.text);
    return *loop_;
}

std::uint64_t LoopPvs::enable(const Value& value) {
    Spec::flag().check(value);
    const Lock lock(enableMutex_);
    try {
        loop().supervisor().setEnabled(value.flag());
    } catch (const Error&) {
        isEnableRefused_ = loop().gate().faulted();
        if (isEnableRefused_)
            enable_.set(0.0, Severity::Invalid);
        throw;
    }
    isEnableRefused_ = false;
    enable_.set(value);
    logEnabled(value.flag());
    return 0;
}

/// A fault has a line of its own.
void LoopPvs::logEnabled(bool isEnabled) {
    if (std::exchange(isLoggedAsEnabled_, isEnabled) != isEnabled && (isEnabled || !loop().gate().faulted()))
        changes_.noteEnabled(isEnabled);
}

std::uint64_t LoopPvs::hold(const Value& value) {
    const Lock lock(holdMutex_);
    const auto set = [&] { return loop().parameters().setHold(value.flag()); };
    const std::uint64_t generation = value.flag() ? set() : giveHeldSet(hold_, set);
    hold_.set(value);
    return generation;
}

std::uint64_t LoopPvs::apply(const Value& value) {
    const Lock lock(holdMutex_);
    if (value.number != 0)
        return giveHeldSet(apply_, [this] { return loop().parameters().apply(); });
    apply_.set(0.0);
    return 0;
}

/// Whichever of Hold and Apply was refused is in alarm until either has given the set to the loop.
std::uint64_t LoopPvs::giveHeldSet(Pv& asker, const std::function<std::uint64_t()>& give) {
    try {
        const std::uint64_t generation = give();
        hold_.set(hold_.read().value);
        apply_.set(0.0);
        return generation;
    } catch (const std::exception&) {
        asker.set(asker.read().value, Severity::Invalid);
        throw;
    }
}

std::uint64_t LoopPvs::clearFault(const Value& value) {
    clearFault_.set(0.0);
    if (value.number == 0)
        return 0;
    loop().supervisor().startClearingFault([this](const std::string& refusal) {
        if (refusal.empty())
            return;
        clearFault_.complain(refusal);
        clearFault_.set(0.0, Severity::Invalid);
    });
    // Most devices reopen in a moment, and a client that does not wait may send Enable right behind.
    const Nanos enough = MonotonicClock::now() + 100 * millisecond;
    while (clearFault_.isUnderWay() && MonotonicClock::now() < enough)
        MonotonicClock::sleepUntil(MonotonicClock::now() + millisecond);
    return 0;
}

void LoopPvs::attach(Loop& loop) {
    for (const auto& entry : loop.nodes())
        for (const Declaration::MeasureSpec& measure : entry->declaration.measures)
            if (!measure.name.empty())
                measures_.emplace_back(table_, entry->name() + ":" + measure.name);
    const double threshold = loop.options().rate > 0 ? 0.5e6 / loop.options().rate : 100;
    for (std::size_t measure = 0; measure < measures_.size(); ++measure)
        measures_[measure].setDefaults(threshold, histMaxFor(measure, threshold));
    profile_.attach(loop);
    if (loop.options().clock == TickClock::Tai)
        tai_.emplace(table_, loop.name());
    enable_.set(loop.options().enable ? 1 : 0);
    loop_ = &loop;
    statistics_ = std::make_unique<Statistics>(loop.runner().intervals());
}

void LoopPvs::showInvalid(const std::string& reason) {
    loop_ = nullptr;
    showState(State::Invalid, reason);
    showRealtime("the loop is not running");
}

void LoopPvs::showState(State state, const std::string& fault) {
    state_.set(static_cast<double>(state), severityOf(state));
    fault_.setText(fault, severityOf(state));
    enable_.set(state == State::Running ? 1 : 0, isEnableRefused_ ? Severity::Invalid : Severity::None);
    enableReadback_.set(state == State::Running ? 1 : 0);
}

void LoopPvs::showRealtime(const std::string& whyNot) {
    const Severity severity = whyNot.empty() ? Severity::None : Severity::Major;
    realtime_.set(whyNot.empty() ? 1 : 0, severity);
    realtimeWhy_.setText(whyNot, severity);
}

Supervisor::Status LoopPvs::publishState() {
    const Lock lock(enableMutex_);
    Supervisor::Status status = loop().supervisor().status();
    isEnableRefused_ = isEnableRefused_ && loop().gate().faulted();
    showState(status.state, status.fault);
    logEnabled(status.state == State::Running);
    return status;
}

std::pair<Interval::Latest, bool> LoopPvs::publish() {
    const Supervisor::Status status = publishState();
    const std::size_t pending = loop().parameters().pendingCount();
    pending_.set(static_cast<double>(pending), pending != 0 ? Severity::Minor : Severity::None);

    const Lock lock(statisticsMutex_);
    Statistics& statistics = *statistics_;
    statistics.collect(MonotonicClock::now(), measures_[responseMeasure].threshold(),
                       toNanos(recentWindow_.read().value.number));
    const Interval& total = statistics.total();
    tick_.setCount(total.latest.tick);
    cycles_.setCount(total.cycles);
    missed_.setCount(total.missed);
    margin_.set(toMicroseconds(total.latest.margin));
    for (std::size_t measure = 0; measure < measures_.size(); ++measure)
        measures_[measure].publish(statistics.measure(measure));
    if (profile_.publish(total.blockTimes))
        statistics.resetBlockTimes();

    const Statistics::Recent recent = statistics.recent();
    const Severity severity = status.cycling ? Severity::None : Severity::Invalid;
    recentMax_.set(toMicroseconds(recent.max), severity);
    recentOver_.set(recent.percentOver, severity);
    recentMissed_.setCount(recent.missed, severity);

    const LoopOptions& options = loop().options();
    const bool isOffRate = options.rate > 0 && !options.trigger.empty() &&
                           std::fabs(statistics.tickRate() / options.rate - 1) > rateTolerance;
    rate_.set(status.cycling ? statistics.cycleRate() : 0,
              isOffRate || !status.cycling ? Severity::Major : Severity::None);
    if (tai_)
        tai_->publish();
    return {total.latest, status.cycling && total.latest.tick > 0};
}

void LoopPvs::takeExtremes(const std::function<void(const Extremes&)>& use) {
    const Lock lock(statisticsMutex_);
    use(statistics_->total().extremes);
    statistics_->resetExtremes();
}

} // namespace rtloop
