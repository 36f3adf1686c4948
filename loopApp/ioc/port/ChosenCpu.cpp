#include "ChosenCpu.h"

#include <mcorePlacement.h>

#include <rtloop/options/Error.h>

namespace rtloop {

int chosenCpu(const LoopOptions& options) {
    if (!options.cpu)
        return -1;
    const int cpu = *options.cpu == LoopOptions::lastCpu ? mcore::startingCpus().last() : *options.cpu;
    if (!mcore::usableCpus().contains(cpu))
        throw Error("cpu=" + std::to_string(cpu) + ": this host has no such CPU, or does not let the IOC use it. " +
                    "Accepted: " + mcore::usableCpus().text() + ", or last.");
    return cpu;
}

} // namespace rtloop
