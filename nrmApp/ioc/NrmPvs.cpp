#include "NrmPvs.h"

#include <utility>

#include <rtloop/options/Numbers.h>

namespace rtloop::nrm {

StationPvs::StationPvs(PvTable& table, Station& station, Mutex& mutex)
    : station_(station), state_(table.add("State", Pv::Type::Int32)), problem_(table.add("Problem", Pv::Type::Text)),
      secondMaster_(table.add("SecondMaster", Pv::Type::Int32)), shot_(table.add("Shot", Pv::Type::Int64)),
      slaves_(table.add("Slaves", Pv::Type::Int32)), roundTrip_(table, "RoundTrip") {
    table.addTemplate("nrmStation.template");
    table.addTemplate("text.template", {{"NAME", "Problem"}, {"DESC", "What is wrong with the network"}});
    table.addTemplate("nrmCount.template", {{"NAME", "Shot"}, {"DESC", "The master's shot number"}});

    const Counters& counters = station.protocol().counters;
    const auto addCount = [&](const char* name, const auto& total, const char* help) {
        counts_.push_back({table.add(name, Pv::Type::Int64), [&total]() -> std::uint64_t { return total; }, 0});
        table.addTemplate("nrmCount.template", {{"NAME", name}, {"DESC", help}});
    };
    addCount("Cycles", counters.cycles, "Cycles that it took part in");
    addCount("Missed", counters.missed, "Cycles that passed without it");
    addCount("Lost", counters.lost, "Frames that did not come in their turn");
    addCount("Late", counters.late, "Frames that came after their cycle");
    addCount("Duplicate", counters.duplicate, "Frames that came twice");
    addCount("Corrupt", counters.corrupt, "Frames that were damaged or cut short");
    addCount("Foreign", counters.foreign, "Frames of another network or master");
    addCount("Unsent", counters.unsent, "Frames that the interface refused");
    addCount("Dropped", counters.dropped, "Writes that were not allowed");

    const auto addRate = [&](const char* name, const Counter& total, double factor, const char* unit,
                             const char* help) {
        rates_.push_back({table.add(name, Pv::Type::Float64), total, factor, 0});
        table.addTemplate("signal.template", {{"NAME", name}, {"DESC", help}, {"EGU", unit}, {"PREC", "3"}});
    };
    addRate("Rate", counters.cycles, 1, "Hz", "Cycles a second");
    addRate("Bandwidth:In", counters.bytesReceived, 8e-6, "Mbit/s", "Frames received");
    addRate("Bandwidth:Out", counters.bytesSent, 8e-6, "Mbit/s", "Frames sent");

    table.addButton("Reset", [this, &mutex] {
        const Lock lock(mutex);
        station_.roundTrips().clear();
        for (Count& count : counts_)
            count.atReset = count.total();
    });
    table.addTemplate("button.template", {{"NAME", "Reset"}, {"DESC", "Clear the counts and the histogram"}});
    if (const double rate = station.protocol().settings().rate; rate > 0)
        roundTrip_.setDefaults(1e6 / rate, 200);
}

void StationPvs::publish(const std::string& problems) {
    const Protocol& protocol = station_.protocol();
    const Nanos now = MonotonicClock::now();
    const State state = protocol.state(now);
    state_.set(static_cast<double>(state), state == State::Online ? Severity::None : Severity::Major);
    problem_.setText(problems, problems.empty() ? Severity::None : Severity::Major);
    const bool hasRival = protocol.hearsSecondMaster(now);
    secondMaster_.set(hasRival ? 1 : 0, hasRival ? Severity::Major : Severity::None);
    const std::uint64_t shot = protocol.shot(now);
    shot_.setCount(shot, shot == 0 ? Severity::Invalid : Severity::None);
    slaves_.set(protocol.liveSlaves());
    roundTrip_.publish(station_.roundTrips());
    for (const Count& count : counts_)
        count.pv.setCount(count.total() - count.atReset);
    publishRates(now);
}

void StationPvs::publishRates(Nanos now) {
    if (ratesSince_ != noTime && now - ratesSince_ < 950 * millisecond)
        return;
    for (Rate& rate : rates_) {
        const std::uint64_t before = std::exchange(rate.before, rate.total);
        if (ratesSince_ != noTime)
            rate.pv.set((rate.before - before) * rate.factor / toSeconds(now - ratesSince_));
    }
    ratesSince_ = now;
}

std::string StationPvs::describe() {
    std::string text = " ";
    for (const Count& count : counts_)
        text += " " + count.pv.name() + " " + std::to_string(count.total() - count.atReset);
    const Histogram& roundTrips = station_.roundTrips();
    if (roundTrips.count() > 0)
        text += "\n  RoundTrip p50 " + formatNumber(roundTrips.quantile(0.5) / second, "s") + ", p99 " +
                formatNumber(roundTrips.quantile(0.99) / second, "s") + ", max " +
                formatNumber(roundTrips.max() / second, "s");
    return text + "\n";
}

} // namespace rtloop::nrm
