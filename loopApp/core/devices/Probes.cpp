#include "Probes.h"

namespace rtloop {
namespace {

std::map<std::string, ListDevices>& probes() {
    static std::map<std::string, ListDevices> byType;
    return byType;
}

} // namespace

bool registerProbe(const char* type, ListDevices list) {
    probes()[type] = list;
    return true;
}

std::map<std::string, ListDevices> registeredProbes() {
    return probes();
}

} // namespace rtloop
