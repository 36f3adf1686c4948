#include "ShotOptions.h"

#include <rtloop/options/Numbers.h>

namespace rtloop {

void ShotOptions::declare(Declaration& node) {
    const auto signal = [&](const char* name, const char* example, const char* help) {
        const std::string text = node.option(name, Spec::text().length(1, 1000), help).text;
        node.options.describeLast(std::string("a name such as ") + example);
        if (!text.empty())
            node.observed.push_back(text);
        return text;
    };
    gating.gate = signal("gate", "seq.pulse", "Record a shot, of any length, for as long as this is not 0");
    gating.number = signal("shot", "seq.shot",
                           "Signal that gives the shot number, read as the gate opens. By default shots are counted");
    gating.before =
        node.option("before", Spec::integer(0).range(0, 1e7), "Cycles to record before the gate opens").integer();
    gating.after =
        node.option("after", Spec::integer(0).range(0, 1e9), "Cycles to record after the gate closes").integer();
    spoolMegabytes = node.option("spool", Spec::integer().range(1, 2000),
                                 "Megabytes for shots that no client has read yet. The default is 32, or three "
                                 "backlogs if that is more")
                         .number;
}

void ShotOptions::requireGate() const {
    const char* const idle = !gating.number.empty()        ? "shot"
                             : gating.before != 0          ? "before"
                             : gating.after != 0           ? "after"
                             : !std::isnan(spoolMegabytes) ? "spool"
                                                           : nullptr;
    if (idle && gating.gate.empty())
        throw Error(std::string(idle) + "= is for shots, and needs a gate=, such as gate=seq.pulse");
}

std::size_t ShotOptions::spoolWords(const CapturePlan& plan, std::size_t headWords) const {
    const auto megabytesFor = [](double words) { return std::ceil(words * sizeof(Word) / 1e6); };
    const double least = megabytesFor(2.0 * ShotCutter::mostWords(plan, headWords));
    if (spoolMegabytes < least)
        throw Error("spool=" + formatNumber(spoolMegabytes) + " is too small for these signals and parameters. " +
                    "Accepted: from " + formatNumber(least) + " up.");
    const double usual = std::max({32.0, least, megabytesFor(3.0 * plan.backlog * plan.seriesCount)});
    return static_cast<std::size_t>((std::isnan(spoolMegabytes) ? usual : spoolMegabytes) * 1e6 / sizeof(Word));
}

} // namespace rtloop
