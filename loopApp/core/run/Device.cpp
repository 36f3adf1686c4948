#include "Device.h"

namespace rtloop {

Device::Device(NodeEntry& entry) : io_(*entry.io()), declaration_(entry.declaration) {
    std::vector<Actuator*> driven;
    std::vector<Actuator*> idle;
    for (Actuators* group : declaration_.actuators)
        for (Actuator& actuator : group->channels())
            (actuator.source ? driven : idle).push_back(&actuator);
    driven_.assign(driven.begin(), driven.end());
    idle_.assign(idle.begin(), idle.end());
}

Io::Waited Device::waitForTick(Tick& tick) noexcept {
    Io::Waited waited = Io::Waited::Failed;
    if (works())
        attempt([&] { return (waited = io_.waitForTick(longestWait, tick)) != Io::Waited::Failed; });
    return waited;
}

bool Device::retreat(const CycleVector<Actuator*>& actuators, double seconds) noexcept {
    bool arrived = true;
    for (Actuator* actuator : actuators)
        arrived &= actuator->retreat(seconds);
    return arrived;
}

void Device::goSafe(double seconds) noexcept {
    Health health = health_.load(std::memory_order_acquire);
    if (health == Health::Lent) {
        wrote_.store(false, std::memory_order_relaxed);
        return;
    }
    // A ramp waits while writes are refused, or the next one that is taken would be a step.
    if (!wrote_.load(std::memory_order_relaxed))
        seconds = 0;
    idleSettled_ = retreat(idle_, seconds);
    const bool arrived = retreat(driven_, seconds) && idleSettled_;
    settled_ = !write() || arrived;
    // Not in mid-ramp, since a recovery that fails ends the writes. The borrower may also have given up waiting.
    if (health == Health::AskedFor && health_.compare_exchange_strong(health, settled_ ? Health::Lent : Health::Failed))
        wrote_.store(!settled_, std::memory_order_relaxed);
}

void Device::giveUp() noexcept {
    // In this order: a ClearFault that ends meanwhile either sees the failure, or is followed by the trip.
    Health working = Health::Working;
    health_.compare_exchange_strong(working, Health::Failed);
    io_.trip("the device failed, and gave no reason");
    for (const OutputSpec& spec : declaration_.outputs)
        if (spec.measured)
            std::fill_n(spec.output->data(), spec.output->size(), NAN);
}

void Device::recoverFromNonRt() {
    Health failed = Health::Failed;
    health_.compare_exchange_strong(failed, Health::AskedFor);
    for (const Nanos deadline = MonotonicClock::now() + 2 * second; health_.load() != Health::Lent;) {
        if (health_.load() == Health::Failed)
            throw Error("its outputs are still on their ramps: try again when they are safe");
        // The request is withdrawn, or the thread would resume and write no safe values to this device.
        Health askedFor = Health::AskedFor;
        if (MonotonicClock::now() > deadline && health_.compare_exchange_strong(askedFor, Health::Failed))
            throw Error("the loop thread does not respond");
        MonotonicClock::sleepUntil(MonotonicClock::now() + millisecond);
    }
    io_.recover();
    health_.store(Health::Working);
}

} // namespace rtloop
