#include <rtloop/options/Error.h>

#include "BuiltInSources.h"

namespace rtloop {

std::unique_ptr<Source> makeGpioSource(const std::string&, const SamplerOptions&, Options&) {
    throw Error("source=gpio is not in this build: set WITH_GPIO = YES in configure/CONFIG_SITE.local");
}

} // namespace rtloop
