#include "NrmSettings.h"

#include <algorithm>

#include <rtloop/options/Error.h>
#include <rtloop/options/Numbers.h>

#include "NrmShots.h"

namespace rtloop::nrm {
namespace {

struct MasterOptions {
    explicit MasterOptions(Options& options)
        : rate(options.read("rate", Spec::number().unit("Hz").range(1, mostShotsPerSecond), "Cycles a second")),
          shotRate(
              options.read("shotRate", Spec::number(50).unit("Hz").range(0.01, mostShotsPerSecond), "Shots a second")),
          shotFile(options.read("shotFile", Spec::text().length(1, 4000), "Keeps the shot number")) {}

    void addTo(Settings& settings) const {
        if (settings.role == Role::Slave) {
            if (rate.given || shotRate.given || shotFile.given)
                throw Error("rate, shotRate and shotFile are the master's options: a slave follows the master");
            return;
        }
        if (!rate.given)
            throw Error("a master needs rate=, as in rate=10kHz");
        if (shotRate.number > rate.number)
            throw Error("shotRate=" + formatNumber(shotRate.number, "Hz") + (shotRate.given ? "" : ", the default,") +
                        " is above rate=" + formatNumber(rate.number, "Hz") + ", and a cycle carries one shot at most");
        if (settings.timeout != 0 && settings.timeout < Settings::shortestTimeout(toNanos(1 / rate.number)))
            throw Error("timeout=" + formatNumber(toSeconds(settings.timeout), "s") +
                        " is too short. Accepted: three periods, " + formatNumber(3 / rate.number, "s") + ", or more.");
        settings.rate = rate.number;
        settings.shotRate = shotRate.number;
        settings.shotFile = shotFile.text;
    }

    Value rate, shotRate, shotFile;
};

} // namespace

Settings Settings::read(Options& options) {
    Settings settings;
    const Value role = options.read("role", Spec::choice({"master", "slave"}).required(), "A network has one master");
    settings.role = role.choice<Role>();
    settings.interface = options.read("interface", Spec::text().length(1, 15).required(), "Such as eth1").text;
    options.describeLast("the name of an Ethernet interface on a dedicated network, such as eth1");
    settings.name = options.read("name", Spec::text().length(1, Name::longest), "Unique on the network").text;
    if (!std::all_of(settings.name.begin(), settings.name.end(), [](char c) { return c > ' ' && c <= '~'; }))
        throw Error("name=" + settings.name + ": accepted are ASCII letters, digits and punctuation");
    settings.networkId = options.read("networkId", Spec::integer(0).range(0, UINT16_MAX), "In every frame").integer();
    const Value frame = options.read(
        "maxFrame", Spec::integer().range(smallestFrame, mostFrameBytes + ethernetHeaderBytes), "Longest frame sent");
    settings.frameBytes = frame.given ? frame.integer() : settings.role == Role::Slave ? smallestFrame : 0;
    if (const Value timeout = options.read("timeout", Spec::number().unit("s").range(1e-4, 60), "Of silence");
        timeout.given)
        settings.timeout = toNanos(timeout.number);
    if (const Value owns = options.read("owns", Spec::text().length(1, 1000), "Ranges that it writes"); owns.given)
        settings.owns = withContext("owns=" + owns.text, [&] { return parseRanges(owns.text); });
    const MasterOptions master(options);

    // In this order, since what seems to be missing is often misspelt.
    options.refuseUnknown();
    options.refuseMissing();
    master.addTo(settings);
    return settings;
}

Nanos Settings::timeoutFor(Nanos period) const noexcept {
    return timeout != 0 ? timeout : std::max(100 * millisecond, 10 * period);
}

} // namespace rtloop::nrm
