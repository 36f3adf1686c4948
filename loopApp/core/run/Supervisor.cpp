#include "Supervisor.h"

namespace rtloop {

constexpr std::size_t mostPastCauses = 32;

const char* stateName(State state) {
    constexpr const char* names[] = {"Disabled", "Running", "Fault", "Stalled", "Invalid"};
    return names[static_cast<int>(state)];
}

void Supervisor::setEnabled(bool enabled) {
    const Lock lock(mutex_);
    if (enabled && gate_.faulted())
        throw Error("clear the fault first: " + std::string(gate_.cause()));
    if (enabled && !inhibited_.empty())
        throw Error(inhibited_);
    gate_.setEnabled(enabled);
}

void Supervisor::inhibit(const std::string& reason) {
    const Lock lock(mutex_);
    inhibited_ = reason;
    if (!reason.empty())
        gate_.setEnabled(false);
}

bool Supervisor::anyDeviceFailed() const {
    const auto& devices = runner_.devices();
    return std::any_of(devices.begin(), devices.end(), [](const Device& device) { return !device.works(); });
}

void Supervisor::clearFault() {
    const Lock lock(mutex_);
    if (!gate_.faulted())
        return;
    if (stalled_ && !anyDeviceFailed())
        throw Error("cycles have not resumed");
    for (Device& device : runner_.devices())
        if (!device.works())
            withContext(device.io().name() + " has not recovered", [&] { device.recoverFromNonRt(); });
    progressAt_ = noTime;
    // Empty while a fault is only being written, which clear() would leave in place.
    if (gate_.cause().empty())
        return;
    pastCauses_.emplace_front(gate_.cause());
    pastCauses_.resize(std::min(pastCauses_.size(), mostPastCauses));
    gate_.clear();
    // A device that failed again meanwhile found the latch still set.
    if (anyDeviceFailed())
        gate_.trip("a device failed again as soon as it had recovered");
}

void Supervisor::watch(Nanos now) {
    const Lock lock(mutex_);
    const unsigned cycles = runner_.cycleCount();
    if (cycles != cyclesSeen_)
        stalled_ = false;
    if (cycles != cyclesSeen_ || progressAt_ == noTime)
        progressAt_ = now;
    cyclesSeen_ = cycles;
    if (now - progressAt_ <= timeout_)
        return;
    stalled_ = true;
    if (Device* trigger = runner_.trigger())
        gate_.trip("cycles stopped for longer than the timeout of ", toSeconds(timeout_), " s: is ",
                   trigger->io().name(), " still triggered?");
    else
        gate_.trip("cycles stopped for longer than the timeout of ", toSeconds(timeout_), " s");
}

bool Supervisor::waitUntilSettled() const {
    const unsigned first = runner_.passCount();
    unsigned seen = first;
    Nanos seenAt = MonotonicClock::now();
    // The pass that is under way may have begun before the loop was disabled.
    while (seen - first < 2 || !runner_.settled()) {
        const Nanos now = MonotonicClock::now();
        if (now - seenAt > 2 * second)
            return false;
        MonotonicClock::sleepUntil(now + millisecond);
        if (const unsigned passes = runner_.passCount(); passes != seen) {
            seen = passes;
            seenAt = MonotonicClock::now();
        }
    }
    return true;
}

unsigned Supervisor::faultCount() {
    const Lock lock(mutex_);
    return gate_.timesCleared() + (gate_.cause().empty() ? 0 : 1);
}

std::string Supervisor::causeOfFault(unsigned number) {
    const Lock lock(mutex_);
    if (number == gate_.timesCleared() + 1)
        return std::string(gate_.cause());
    const unsigned age = gate_.timesCleared() - number;
    return age < pastCauses_.size() ? pastCauses_[age] : "";
}

Supervisor::Status Supervisor::status() {
    const Lock lock(mutex_);
    Status status{State::Disabled, std::string(gate_.cause()), !stalled_};
    if (!status.fault.empty())
        status.state = stalled_ && !anyDeviceFailed() ? State::Stalled : State::Fault;
    else if (gate_.isOpen())
        status.state = State::Running;
    return status;
}

} // namespace rtloop
