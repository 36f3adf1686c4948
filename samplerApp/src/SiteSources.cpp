#include "SiteSources.h"

#include <cstring>
#include <map>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>
#include <rtloop/pv/Mutex.h>

namespace rtloop {
namespace {

/// It outlives its removal, since samplers refer to it.
struct Registration {
    /// Held during a sample.
    Mutex inUse;
    /// Written with both mutexes held, and read with either. Null once removed.
    rtloopGetSample getSample = nullptr;
    void* context = nullptr;
};

struct Registry {
    Mutex mutex;
    std::map<std::string, Registration> byName;
};

/// A driver may register while its library loads.
Registry& registry() {
    static Registry& instance = *new Registry;
    return instance;
}

thread_local bool isTakingSample = false;

class SiteSource final : public Source {
public:
    SiteSource(std::string name, Registration& registration) : name_(std::move(name)), registration_(registration) {}

private:
    bool usesTrace() const override { return false; }

    rtloopSample take(Nanos due, StageTrace&) override {
        MonotonicClock::sleepUntil(due);
        const Lock lock(registration_.inUse);
        if (!registration_.getSample)
            throw Error("the source " + name_ + " has been removed");
        rtloopSample sample = blankSample;
        isTakingSample = true;
        const int error = registration_.getSample(registration_.context, &sample);
        isTakingSample = false;
        if (error)
            throw Error("the source " + name_ + " failed: " + std::strerror(error));
        return sample;
    }

    std::string name_;
    Registration& registration_;
};

Registration* find(const std::string& name, bool create) {
    const Lock lock(registry().mutex);
    auto& all = registry().byName;
    return create || all.count(lowerCase(name)) ? &all[lowerCase(name)] : nullptr;
}

/// Registers a function, or with null removes one. Returns false if that has been done already.
bool change(Registration& registration, rtloopGetSample getSample, void* context) {
    const Lock sampling(registration.inUse);
    const Lock lock(registry().mutex);
    if ((registration.getSample == nullptr) == (getSample == nullptr))
        return false;
    registration.getSample = getSample;
    registration.context = context;
    return true;
}

} // namespace

std::vector<std::string> siteSourceNames() {
    const Lock lock(registry().mutex);
    std::vector<std::string> names;
    for (const auto& [name, registration] : registry().byName)
        if (registration.getSample)
            names.push_back(name);
    return names;
}

std::unique_ptr<Source> findSiteSource(const std::string& name) {
    Registration* const registration = find(name, false);
    const Lock lock(registry().mutex);
    return registration && registration->getSample ? std::make_unique<SiteSource>(name, *registration) : nullptr;
}

} // namespace rtloop

int rtloopSamplerRegisterSource(const char* name, rtloopGetSample getSample, void* context) {
    using namespace rtloop;
    if (isTakingSample)
        return EDEADLK;
    if (!name || !getSample)
        return EINVAL;
    try {
        requireIdentifier(name, "source");
    } catch (const Error&) {
        return EINVAL;
    }
    return !isBuiltInSource(name) && change(*find(name, true), getSample, context) ? 0 : EEXIST;
}

int rtloopSamplerRemoveSource(const char* name) {
    using namespace rtloop;
    if (isTakingSample)
        return EDEADLK;
    Registration* const registration = name ? find(name, false) : nullptr;
    return registration && change(*registration, nullptr, nullptr) ? 0 : ENOENT;
}
