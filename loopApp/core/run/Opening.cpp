#include "Opening.h"

namespace rtloop {

void Opening::open(const std::string& loopName, const NodeEntry& entry, Device& device) {
    std::list<DeviceClaim> claim;
    claim.emplace_back(loopName, entry);
    if (device.hasOutputs() && !entry.declaration.needsTheIoc) {
        claims_.splice(claims_.end(), claim);
        outlasting_.push_back(&device);
    }
    try {
        device.io().open();
    } catch (const std::exception&) {
        device.io().close();
        throw;
    }
    device.goSafe(0);
    claims_.splice(claims_.end(), claim);
    opened_.push_back(&device);
}

std::vector<Device*> Opening::leftUnsafe() const {
    std::vector<Device*> unsafe;
    for (Device* device : outlasting_)
        if (!device->tookLastWrite())
            unsafe.push_back(device);
    return unsafe;
}

void Opening::announceRamps(const RampNotice& notice) const {
    std::vector<std::string> ramping;
    for (const Device* device : opened_)
        if (!device->settled())
            ramping.push_back(device->io().name());
    if (notice && !ramping.empty())
        notice(ramping);
}

void Opening::finishRamps() {
    constexpr Nanos step = millisecond;
    while (!std::all_of(opened_.begin(), opened_.end(), [](const Device* device) { return device->settled(); })) {
        MonotonicClock::sleepUntil(MonotonicClock::now() + step);
        for (Device* device : opened_)
            device->goSafe(toSeconds(step));
    }
}

} // namespace rtloop
