#pragma once

#include <string>

namespace rtloop {

/// A driver's library, loaded at run time so that one binary serves hosts with and without it. It stays loaded.
class VendorLibrary {
public:
    /// Throws Error. `remedy` says what to install.
    VendorLibrary(std::string file, std::string remedy);

    template <typename Function>
    void bind(Function*& function, const char* name) const {
        function = reinterpret_cast<Function*>(find(name));
    }

private:
    void* find(const char* name) const;

    std::string file_;
    std::string remedy_;
    void* handle_;
};

} // namespace rtloop
