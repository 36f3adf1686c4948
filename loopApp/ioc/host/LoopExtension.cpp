#include "LoopExtension.h"

#include <algorithm>

namespace rtloop {
namespace {

std::vector<LoopExtension::Make> makers;

} // namespace

void LoopExtension::add(Make make) {
    // A script that loads a second dbd file may run the registrars again.
    if (std::find(makers.begin(), makers.end(), make) == makers.end())
        makers.push_back(make);
}

std::vector<std::unique_ptr<LoopExtension>> LoopExtension::makeAll(const std::string& loopName, PvTable& table) {
    std::vector<std::unique_ptr<LoopExtension>> extensions;
    extensions.reserve(makers.size());
    for (const Make make : makers)
        extensions.push_back(make(loopName, table));
    return extensions;
}

} // namespace rtloop
