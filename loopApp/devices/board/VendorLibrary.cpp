#include "VendorLibrary.h"

#include <dlfcn.h>

#include <rtloop/options/Error.h>

namespace rtloop {

// RTLD_NOW keeps the dynamic linker out of the loop thread.
VendorLibrary::VendorLibrary(std::string file, std::string remedy)
    : file_(std::move(file)), remedy_(std::move(remedy)), handle_(dlopen(file_.c_str(), RTLD_NOW)) {
    if (!handle_)
        throw Error(file_ + " cannot be loaded (" + dlerror() + "). " + remedy_);
}

void* VendorLibrary::find(const char* name) const {
    void* const symbol = dlsym(handle_, name);
    if (!symbol)
        throw Error(file_ + " has no " + name + ", and may be too old. " + remedy_);
    return symbol;
}

} // namespace rtloop
