#include <rtloop/engine/Claim.h>

#include <map>

#include <rtloop/options/Error.h>
#include <rtloop/pv/Mutex.h>

#include "HostClaims.h"

namespace rtloop {
namespace {

struct Owners {
    Mutex mutex;
    std::map<std::string, std::string> byOutput;
};

Owners& owners() {
    static Owners& instance = *new Owners; // never destroyed, since claims may outlive main()
    return instance;
}

void enter(const std::string& output, const std::string& owner) {
    const Lock lock(owners().mutex);
    if (const auto [entry, isNew] = owners().byOutput.emplace(output, owner); !isNew)
        throw Error("an output has one owner, and " + output + " belongs to " + entry->second);
}

void strike(const std::string& output) {
    const Lock lock(owners().mutex);
    owners().byOutput.erase(output);
}

} // namespace

Claim::Claim(std::string output, const std::string& owner) : output_(std::move(output)) {
    enter(output_, owner);
    try {
        if (const pid_t other = hostClaims::take(output_, output_))
            throw Error("an output has one owner, and " + output_ + hostClaims::belongsTo(other));
    } catch (const std::exception&) {
        strike(output_);
        throw;
    }
}

Claim::~Claim() {
    hostClaims::release(output_);
    strike(output_);
}

} // namespace rtloop
