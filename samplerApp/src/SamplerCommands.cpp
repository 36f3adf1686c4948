#include <epicsExit.h>
#include <epicsStdio.h>
#include <initHooks.h>
#include <iocInit.h>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

#include "Command.h"
#include "RecordLoader.h"
#include "SamplerPort.h"
#include "Termination.h"

#include <epicsExport.h>

namespace rtloop {
namespace {

std::vector<SamplerPort*>& samplers = *new std::vector<SamplerPort*>;
// A signal can end the IOC while the shell is starting or ending it.
Mutex& lifeCycle = *new Mutex;
bool hasEnded = false;

SamplerPort& findSampler(const std::string& name) {
    std::vector<std::string> known;
    for (SamplerPort* sampler : samplers) {
        if (sameName(sampler->port().name(), name))
            return *sampler;
        known.push_back(sampler->port().name());
    }
    throw Error("no sampler \"" + name + "\". " + suggestion(name, known));
}

void shutDownAll() {
    const Lock lock(lifeCycle);
    hasEnded = true;
    for (SamplerPort* sampler : samplers)
        sampler->sampler().shutDown();
}

void startAll() {
    static bool hasStarted = false;
    const Lock lock(lifeCycle);
    if (std::exchange(hasStarted, true) || hasEnded || samplers.empty())
        return;
    // The orderly exit that follows does the work, after any loops have gone safe.
    onTermination([] {});
    for (SamplerPort* sampler : samplers) {
        try {
            sampler->sampler().start();
        } catch (const std::exception& error) {
            printMessage("sampler " + sampler->port().name() + ": ERROR: " + error.what());
        }
    }
}

void announce(initHookState state) {
    if (state == initHookAfterIocRunning)
        startAll();
    else if (state == initHookAfterShutdown)
        shutDownAll();
}

const Command create{"samplerCreate",
                     {"sampler", "options"},
                     "Creates a sampler, which measures the latency from an event to a thread, stage by stage.\n"
                     "Options: source=timer|signal|packet|gpio or a registered name, cpu, priority, rate, samples,\n"
                     "period, timeout, trace=preferred|required|off, dmaLatency; and for gpio: chip, doLine, diLine.\n"
                     "Example: samplerCreate(\"lat\", \"source=timer cpu=1 priority=90\")\n",
                     [](const Arguments& arguments) {
                         arguments.require(1);
                         if (getIocState() != iocVoid)
                             throw Error("iocInit has run: move this line before it");
                         samplers.push_back(
                             withContext(arguments[0], [&] { return new SamplerPort(arguments[0], arguments[1]); }));
                         // A script that fails before iocInit must not leave a tracefs instance behind.
                         if (samplers.size() == 1)
                             epicsAtExit([](void*) { shutDownAll(); }, nullptr);
                     }};

const Command loadSamplerRecords{"samplerLoadRecords",
                                 {"sampler", "prefix"},
                                 "Loads a sampler's records.\n"
                                 "Example: samplerLoadRecords(\"lat\", \"LAT:\")\n",
                                 [](const Arguments& arguments) {
                                     arguments.require(2);
                                     loadRecords(findSampler(arguments[0]).port(), arguments[1]);
                                 }};

const Command report{"samplerReport",
                     {"sampler"},
                     "Prints the state and stages of a sampler, or of all if it is left out.\n",
                     [](const Arguments& arguments) {
                         arguments.require(0);
                         for (SamplerPort* sampler :
                              arguments[0].empty() ? samplers : std::vector{&findSampler(arguments[0])})
                             std::fputs(sampler->describe().c_str(), epicsGetStdout());
                         if (samplers.empty())
                             std::fputs("There are no samplers.\n", epicsGetStdout());
                     }};

void rtloopSamplerRegister() {
    registerCommand<create>();
    registerCommand<loadSamplerRecords>();
    registerCommand<report>();
    initHookRegister(announce);
}

} // namespace

extern "C" {
epicsExportRegistrar(rtloopSamplerRegister);
}

} // namespace rtloop
