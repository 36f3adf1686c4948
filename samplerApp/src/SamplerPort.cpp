#include "SamplerPort.h"

namespace rtloop {

using Type = Pv::Type;

SamplerPort::SamplerPort(const std::string& name, const std::string& options)
    : sampler_(name, options), port_(Port::create(name)) {
    PvTable& table = port_.table();
    const SamplerOptions& given = sampler_.options();
    addSetting("Samples", SamplerOptions::samplesSpec(given.samples),
               [this](const Value& value) { sampler_.setSamples(value.integer()); });
    addSetting("Period", SamplerOptions::periodSpec(given.period),
               [this](const Value& value) { sampler_.setPeriod(value.number); });
    addSetting("Periodic", Spec::flag(given.periodic),
               [this](const Value& value) { sampler_.setPeriodic(value.flag()); });
    const auto addButton = [&](const char* button, const char* help, void (Sampler::*action)()) {
        table.addButton(button, [this, action] { (sampler_.*action)(); });
        table.addTemplate("button.template", {{"NAME", button}, {"DESC", help}});
    };
    addButton("StartOnce", "Take one set of samples", &Sampler::startOnce);
    addButton("Stop", "End the set that is under way", &Sampler::stopSet);
    addButton("Clear", "Clear the counts and statistics", &Sampler::clear);

    const auto addText = [&](const char* text, const char* help, const std::string& initial) {
        table.add(text, Type::Text).setText(initial);
        table.addTemplate("text.template", {{"NAME", text}, {"DESC", help}});
    };
    addText("Source", "What causes the events", given.source);
    addText("Trace:Why", "Why tracefs is not in use", sampler_.whyNotTraced());
    addText("RealtimeWhy", "What real time lacks", "");
    addText("Failure", "Why the last failed sample failed", "");
    table.add("Traced", Type::Int32).set(sampler_.whyNotTraced().empty() ? 1 : 0);
    table.add("Realtime", Type::Int32);
    for (const char* stage : stageNames)
        stages_.emplace_back(table, stage);
    // Last, so that a client that sees a set end finds its figures in place.
    for (const char* count : {"Failed", "Unresolved", "TotalSamples", "Sets"})
        table.add(count, Type::Int64);
    table.add("State", Type::Int32);
    table.addTemplate("sampler.template");

    port_.realtimeCpu = given.cpu;
    port_.report = [this](int) { return describe(); };
    port_.onUpdate([this] {
        update();
        return noTime;
    });
}

void SamplerPort::addSetting(const std::string& name, const Spec& spec,
                             const std::function<void(const Value&)>& apply) {
    const auto write = [spec, apply](const Value& value) {
        spec.check(value);
        apply(value);
    };
    port_.table().add(name, spec.type() == Spec::Type::Number ? Type::Float64 : Type::Int32, write).set(spec.initial());
}

void SamplerPort::update() {
    const auto pv = [this](const char* name) { return port_.table().find(name); };
    const std::string whyNot = sampler_.whyNotRealtime();
    const Severity lack = whyNot.empty() ? Severity::None : Severity::Major;
    pv("Realtime")->set(whyNot.empty() ? 1 : 0, lack);
    pv("RealtimeWhy")->setText(whyNot, lack);

    sampler_.copyResults(results_);
    for (std::size_t stage = 0; stage < stageCount; ++stage)
        stages_[stage].publish(results_.stages[stage]);
    const Severity failure = results_.state == Sampler::State::Failed ? Severity::Major : Severity::None;
    pv("Failure")->setText(results_.lastFailure, failure);
    pv("Failed")->setCount(results_.failed);
    pv("Unresolved")->setCount(results_.unresolved);
    pv("TotalSamples")->setCount(results_.stages.back().count());
    pv("Sets")->setCount(results_.sets);
    pv("State")->set(static_cast<double>(results_.state), failure);
}

std::string SamplerPort::describe() {
    constexpr const char* states[] = {"Idle", "Sampling", "Failed"};
    const auto results = std::make_unique<Sampler::Results>();
    sampler_.copyResults(*results);
    std::string text = "Sampler " + port_.name() + ": " + states[static_cast<int>(results->state)] + ", source " +
                       sampler_.options().source + ", " + std::to_string(results->stages.back().count()) +
                       " samples, " + std::to_string(results->failed) + " failed\n";
    for (const auto& [label, reason] : {std::pair{"Last failure", results->lastFailure},
                                        {"NOT real-time", sampler_.whyNotRealtime()},
                                        {"Not traced", sampler_.whyNotTraced()}})
        if (!reason.empty())
            text += std::string("  ") + label + ": " + reason + "\n";

    text += "  us                   Min      Mean       P50       P99       Max\n";
    for (std::size_t stage = 0; stage < stageCount; ++stage) {
        const Histogram& times = results->stages[stage];
        char line[120];
        if (times.count() == 0)
            std::snprintf(line, sizeof line, "  %-14s not measured\n", stageNames[stage]);
        else
            std::snprintf(line, sizeof line, "  %-14s %9.3f %9.3f %9.3f %9.3f %9.3f\n", stageNames[stage],
                          toMicroseconds(times.min()), toMicroseconds(times.mean()),
                          toMicroseconds(times.quantile(0.5)), toMicroseconds(times.quantile(0.99)),
                          toMicroseconds(times.max()));
        text += line;
    }
    return text;
}

} // namespace rtloop
