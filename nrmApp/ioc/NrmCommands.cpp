#include <epicsStdio.h>

#include <rtloop/options/Error.h>

#include "Command.h"
#include "NrmNetwork.h"
#include "RecordLoader.h"

#include <epicsExport.h>

namespace rtloop::nrm {
namespace {

const Command create{"nrmCreate",
                     {"network", "options"},
                     "Makes this IOC a station of a reflective memory, on a dedicated Ethernet network.\n"
                     "Required: role=master|slave, interface, and a master's rate.\n"
                     "Optional: owns, name, networkId, maxFrame, timeout, cpu, priority, scanRate;\n"
                     "          on a master shotRate, shotFile.\n"
                     "Examples: nrmCreate(\"net\", \"role=master interface=eth1 rate=10kHz\")\n"
                     "          nrmCreate(\"net\", \"role=slave interface=eth1 owns=0x100:64\")\n",
                     [](const Arguments& arguments) {
                         arguments.require(2);
                         withContext(arguments[0], [&] { Network::create(arguments[0], arguments[1]); });
                     }};

const Command loadStationRecords{"nrmLoadRecords",
                                 {"network", "prefix"},
                                 "Loads a station's own records: its state, counts, bandwidth and round trip.\n"
                                 "Example: nrmLoadRecords(\"net\", \"DEMO:net:\")\n",
                                 [](const Arguments& arguments) {
                                     arguments.require(2);
                                     loadRecords(Network::find(arguments[0]).port(), arguments[1]);
                                 }};

const Command report{
    "nrmReport",
    {"network", "level"},
    "Prints the state and counts of a station, or of all if it is left out or \"\". Level 1 adds what it writes.\n",
    [](const Arguments& arguments) {
        arguments.require(0);
        const int level = withContext("level " + arguments[1], [&] {
            return arguments[1].empty() ? 0 : Spec::integer().atLeast(0).parse(arguments[1]).integer();
        });
        for (Network* network : arguments[0].empty() ? Network::all() : std::vector{&Network::find(arguments[0])})
            std::fputs(network->report(level).c_str(), epicsGetStdout());
        if (Network::all().empty())
            std::fputs("There are no networks.\n", epicsGetStdout());
    }};

void rtloopNrmRegister() {
    registerCommand<create>();
    registerCommand<loadStationRecords>();
    registerCommand<report>();
}

} // namespace

extern "C" {
epicsExportRegistrar(rtloopNrmRegister);
}

} // namespace rtloop::nrm
