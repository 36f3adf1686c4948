#include "Kernels.h"

#include <atomic>
#include <cstdlib>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

namespace rtloop {
namespace {

std::atomic<const Kernels*> chosen{nullptr};

const Kernels& wanted() {
    const Kernels* const fastest = vectorKernels() ? vectorKernels() : &scalarKernels;
    const char* const given = std::getenv("RTLOOP_KERNELS");
    const std::string name = lowerCase(given ? given : "");
    if (name.empty() || name == fastest->name)
        return *fastest;
    if (name == scalarKernels.name)
        return scalarKernels;
    throw Error("RTLOOP_KERNELS=" + name + " names no kernels that this processor has. Accepted: " +
                (fastest == &scalarKernels ? "" : std::string(fastest->name) + ", ") + scalarKernels.name + ".");
}

} // namespace

const Kernels& chooseKernels() {
    if (!chosen)
        chosen = &wanted();
    return *chosen;
}

const Kernels* chosenKernels() noexcept {
    return chosen;
}

} // namespace rtloop
