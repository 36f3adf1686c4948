#include "Setpoints.h"

#include <tuple>

namespace rtloop {

void Setpoints::add(const LinkedRecord& linked) {
    byEntry_.emplace(std::piecewise_construct, std::tuple(linked.pv), std::forward_as_tuple(linked, *this));
}

void Setpoints::open(std::function<void()> hurry) {
    const Lock lock(mutex_);
    hurry_ = std::move(hurry);
}

void Setpoints::close() {
    const Lock lock(mutex_);
    hurry_ = nullptr;
}

std::optional<std::uint64_t> Setpoints::nextUpdate() {
    const Lock lock(mutex_);
    return hurry_ ? std::optional(updates_ + 1) : std::nullopt;
}

void Setpoints::notePut(Setpoint& setpoint, bool clientWaits) {
    const Lock lock(mutex_);
    withPuts_.insert(&setpoint);
    if (clientWaits && hurry_)
        hurry_();
}

std::uint64_t Setpoints::beginUpdate() {
    const Lock lock(mutex_);
    return ++updates_;
}

void Setpoints::follow(const std::vector<Pv*>& changes) {
    for (const Pv* pv : changes)
        if (pv->writable())
            for (auto [each, end] = byEntry_.equal_range(pv); each != end; ++each)
                each->second.follow();
}

bool Setpoints::settle(const Progress& shown, Nanos now) {
    std::set<Setpoint*> due;
    {
        const Lock lock(mutex_);
        due.swap(withPuts_);
    }
    bool clientWaits = false;
    for (Setpoint* setpoint : due) {
        const Setpoint::Left left = setpoint->settle(shown, now);
        clientWaits |= left.clients;
        if (left.puts)
            notePut(*setpoint, false);
    }
    return clientWaits;
}

} // namespace rtloop
