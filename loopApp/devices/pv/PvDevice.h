#pragma once

#include <atomic>
#include <set>
#include <utility>

#include <rtloop/engine/Io.h>

#include "KnowsItsNans.h"
#include "NamedChannels.h"
#include "NodeEntry.h"
#include "PvOptions.h"

namespace rtloop {

/// What the device `pv` declares, and how it judges an input. It needs no Base, so that a loop can be checked and
/// simulated anywhere.
class PvDevice : public Io, public KnowsItsNans {
public:
    static constexpr const char* typeName = "pv";
    static constexpr const char* typeHelp =
        "Reads and writes PVs of this and other IOCs through Base's links, outside the loop thread. `<in>` and `<out>` "
        "stand for names of your own. See [PVs as inputs and outputs](pv-device.md).";

protected:
    static constexpr int invalidSeverity = 3;

    struct End {
        std::string name;
        PvSpec spec;
        /// The values, in engineering units.
        Output* signal = nullptr;
        Output stale, severity;
        std::atomic<PvTrouble> trouble{PvTrouble::NoCycle};
        Pv* why = nullptr;
    };
    struct Source : End {
        Sensors sensors;
        Output age;
        /// In seconds.
        double maxAge = INFINITY;
        int staleAt = invalidSeverity;
        double fallback = NAN;
        bool holds = false;
        /// For each element: its last fresh value, and what stood in for it in the last cycle.
        std::vector<double> held, standIn;
    };
    struct Target : End {
        Actuators actuators;
        bool retries = false;
    };

    void declare(Declaration& node) override {
        period_ = toNanos(1 / node.option("rate", Spec::number(100).unit("Hz").range(0.01, 1000),
                                          "The most puts per second to each PV. Links are read as often, and at 100 Hz "
                                          "at least")
                                  .number);
        timeout_ = toNanos(node.option("timeout", Spec::number(5).unit("s").range(0.1, 3600),
                                       "A server that has not answered for this long counts as lost")
                               .number);
        startup_ = toNanos(
            node.option("startup", Spec::number(2).unit("s").range(0, 600), "How long iocInit may wait for the PVs")
                .number);
        maxAge_ = node.option("maxAge", maxAgeSpec(), "The default of `<in>.maxAge`");
        fallback_ = node.option("fallback", fallbackSpec(), "The default of `<in>.fallback`");
        node.output(stale_, "stale", "1 while any input is stale").alarmsWhenSet(Severity::Major);
        declareEnds(node);
        node.needsTheIoc = node.preparesOffline = true;
        node.wantsAfterCycle = true;
    }

    /// With the newest values in the source's signal. Returns whether all are fresh.
    static bool judge(Source& source, PvTrouble trouble, int severity, double age) noexcept {
        if (trouble == PvTrouble::None && severity >= source.staleAt)
            trouble = troubleOfSeverity(severity);
        else if (trouble != PvTrouble::None || age > source.maxAge)
            severity = invalidSeverity;
        if (trouble == PvTrouble::None && age > source.maxAge)
            trouble = PvTrouble::TooOld;
        const bool isUsable = trouble == PvTrouble::None;
        Output& signal = *source.signal;
        for (std::size_t i = 0; i < signal.size(); ++i) {
            if (RTLOOP_USUALLY(isUsable && std::isfinite(signal[i]))) {
                source.held[i] = signal[i];
                if (const double before = std::exchange(source.standIn[i], NAN); std::fabs(before - signal[i]) > 0)
                    signal.mark(i, Mark::jump);
                continue;
            }
            if (isUsable) {
                trouble = PvTrouble::NotFinite;
                severity = invalidSeverity;
            }
            signal[i] = source.standIn[i] = source.holds ? source.held[i] : source.fallback;
            signal.mark(i, Mark::stale);
        }
        source.age.set(age);
        show(source, trouble, severity);
        return trouble == PvTrouble::None;
    }

    static void show(End& end, PvTrouble trouble, int severity) noexcept {
        end.stale.set(trouble != PvTrouble::None);
        end.severity.set(severity);
        end.trouble.store(trouble, std::memory_order_relaxed);
    }

    void openOffline() override {
        for (Target& target : targets_)
            for (std::size_t channel = 0; channel < target.spec.width; ++channel)
                target.actuators.assume(channel, 0);
    }

    /// The severity and the age are those that were given.
    bool readOffline(const Cycle&) override {
        bool areFresh = true;
        for (Source& source : sources_) {
            const int severity = static_cast<int>(std::fmax(std::fmin(source.severity[0], invalidSeverity), 0));
            areFresh &= judge(source, PvTrouble::None, severity, source.age[0]);
        }
        stale_.set(!areFresh);
        return true;
    }

    std::deque<Source> sources_;
    std::deque<Target> targets_;
    Output stale_;
    Nanos period_ = 0, timeout_ = 0, startup_ = 0;

private:
    static constexpr std::size_t mostPvs = 1024;

    static Spec maxAgeSpec() { return Spec::number().unit("s").range(1e-3, 86400).orWord("none"); }
    static Spec fallbackSpec() { return Spec::number().orWord("hold"); }

    void declareEnds(Declaration& node) {
        std::vector<std::string> names;
        std::vector<bool> writes;
        for (const Options::Given& option : node.options.given()) {
            const std::vector<std::string> parts = split(option.name, '.');
            if (parts.size() != 2 || !(sameName(parts[1], "read") || sameName(parts[1], "write")))
                continue;
            requireIdentifier(parts[0], "PV's signal");
            names.push_back(parts[0]);
            writes.push_back(sameName(parts[1], "write"));
        }
        if (names.size() > mostPvs)
            throw Error("a device can have " + std::to_string(mostPvs) + " PVs: use arrays, or a second device");
        refuseClashes(names);
        // For the manual, and until a later loopSet names some.
        if (names.empty()) {
            names = {"<in>", "<out>"};
            writes = {false, true};
            node.check([](const Values&) {
                throw Error("it has no PV: name one, as in sp.read=PS:Setpoint or current.write=PS:Current");
            });
        }
        for (std::size_t index = 0; index < names.size(); ++index) {
            const std::string& name = names[index];
            declareAmong(node, name, names, [&] {
                const PvOptions options(node, name);
                End& end = writes[index] ? declareTarget(node, options, name) : declareSource(node, options, name);
                end.name = name;
                end.spec.timeout = timeout_;
                declareStatus(node, end, writes[index]);
                for (const std::string& other : names)
                    if (end.spec.width > 1 && isNumbered(other, name))
                        throw Error(other + " would pass for an element of " + name + ": give one another name");
            });
        }
    }

    static void refuseClashes(const std::vector<std::string>& names) {
        std::set<std::string> taken{"type", "rate", "timeout", "startup", "maxage", "fallback", "stale"};
        for (const std::string& name : names)
            for (const char* ending : {"", "Age", "Stale", "Severity", "Why"})
                if (!taken.insert(lowerCase(name + ending)).second || isOptionOfEveryNode(name))
                    throw Error(name + ending + " would have two meanings on this device: give " + name +
                                " another name. A PV that is both read and written needs two");
    }

    End& declareSource(Declaration& node, const PvOptions& options, const std::string& name) {
        Source& source = sources_.emplace_back();
        source.spec = options.readSpec("read", "The PV that the signal `<in>` follows");
        const auto orDefault = [](const Value& own, const Value& common) { return own.given ? own : common; };
        const Value maxAge = orDefault(
            options.read("maxAge", maxAgeSpec(), "It is stale if the PV has not updated for this long"), maxAge_);
        source.maxAge = std::isnan(maxAge.number) ? INFINITY : maxAge.number;
        const Value fallback =
            orDefault(options.read("fallback", fallbackSpec(),
                                   "What it is while stale, in place of NaN; `hold` is the last fresh value"),
                      fallback_);
        source.fallback = fallback.number;
        source.holds = !fallback.text.empty();
        source.staleAt = 1 + options
                                 .read("staleAt", Spec::choice({"minor", "major", "invalid"}, 2),
                                       "The severity from which it is stale")
                                 .integer();
        source.held.assign(source.spec.width, NAN);
        source.standIn = source.held;
        source.sensors.declare(node, name, source.spec.width, "", "The PV's newest value");
        adoptSignal(node, source);
        node.output(source.age, name + "Age", "Time since its last update came").unit("s").measured = true;
        return source;
    }

    End& declareTarget(Declaration& node, const PvOptions& options, const std::string& name) {
        Target& target = targets_.emplace_back();
        const PvSpec& spec = target.spec = options.readSpec("write", "The PV that the output `<out>` is written to");
        target.retries =
            options
                .read(
                    "onLoss", Spec::choice({"fault", "retry"}),
                    "What to do while the PV cannot be written. Use `retry` only for an output that is for information")
                .integer() == 1;
        // A zero that nobody asked for must not reach another IOC's setting.
        if (!options.gives("safe"))
            node.options.add(name + ".safe=hold");
        target.actuators.declare(node, name, spec.width, "", "Value for the PV");
        if (name == "<out>")
            correctManual(node);
        for (std::size_t channel = 0; spec.type.highest < DBL_MAX && channel < spec.width; ++channel)
            target.actuators.restrict(channel, spec.type.lowest, spec.type.highest);
        adoptSignal(node, target);
        const std::vector<Actuator>& channels = target.actuators.channels();
        const bool hasSafeValue =
            std::any_of(channels.begin(), channels.end(), [](const Actuator& each) { return !std::isnan(each.safe); });
        node.check([&target, hasSafeValue](const Values&) {
            if (!target.spec.hasType() && !target.spec.tellsItsType())
                throw Error(target.name + ".type is required, as in " + target.name + ".type=f64: Base's links do " +
                            "not tell the type of an array, a field or a pva:// PV, and an integer must not wrap");
            if (target.retries && hasSafeValue)
                throw Error(target.name + ".onLoss=retry needs safe=hold: a safe value that cannot arrive is a fault");
        });
        return target;
    }

    static void correctManual(Declaration& node) {
        for (Options::Declared& option : const_cast<std::vector<Options::Declared>&>(node.options.declared())) {
            if (option.name == "<out>.safe")
                option.initial = "hold";
            else if (option.name == "<out>")
                option.help = "Value for the PV: all, or a part as `<out>3` or `<out>[0:3]`";
        }
    }

    static void adoptSignal(Declaration& node, End& end) {
        node.outputs.back().isVector = end.spec.width > 1;
        end.signal = node.outputs.back().output;
    }

    static void declareStatus(Declaration& node, End& end, bool isWritten) {
        node.output(end.severity, end.name + "Severity", "The PV's severity, from 0 to 3 for INVALID")
            .alarmsWhenSet(Severity::Minor);
        node.output(end.stale, end.name + "Stale", isWritten ? "1 while the PV does not follow" : "1 while it is stale")
            .alarmsWhenSet(Severity::Major);
    }

    template <typename Visit>
    void forEachEnd(Visit visit) {
        std::for_each(sources_.begin(), sources_.end(), visit);
        std::for_each(targets_.begin(), targets_.end(), visit);
    }

    void addPvs(PvTable& table) override {
        forEachEnd([&](End& end) {
            end.why = &table.add(name() + ":" + end.name + "Why", Pv::Type::Text);
            table.addTemplate("text.template", {{"NAME", end.why->name()}, {"DESC", "What is wrong with its PV"}});
        });
    }

    void publish(const Published& loop) override {
        forEachEnd([&](End& end) {
            const PvTrouble trouble = end.trouble.load(std::memory_order_relaxed);
            const Severity severity = trouble == PvTrouble::None ? Severity::None : Severity::Major;
            end.why->setText(trouble == PvTrouble::None ? "" : end.spec.name + describe(trouble),
                             loop.valid ? severity : Severity::Invalid);
        });
    }

    FixedText whyNan(const Output& signal, std::size_t) const noexcept override {
        FixedText text;
        for (const Source& source : sources_)
            if (source.signal == &signal)
                text.assign(source.spec.name, describe(source.trouble.load(std::memory_order_relaxed)));
        return text;
    }

    Value maxAge_, fallback_;
};

} // namespace rtloop
