#include <rtloop/engine/Claim.h>

#include <map>

#include <rtloop/options/Error.h>
#include <rtloop/pv/Mutex.h>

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

} // namespace

Claim::Claim(std::string output, const std::string& owner) : output_(std::move(output)) {
    const Lock lock(owners().mutex);
    if (const auto [entry, isNew] = owners().byOutput.emplace(output_, owner); !isNew)
        throw Error("an output has one owner, and " + output_ + " belongs to " + entry->second);
}

Claim::~Claim() {
    const Lock lock(owners().mutex);
    owners().byOutput.erase(output_);
}

} // namespace rtloop
