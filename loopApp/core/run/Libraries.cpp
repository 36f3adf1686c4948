#include "Libraries.h"

#include <dlfcn.h>
#include <fstream>
#include <link.h>

#include <rtloop/options/Names.h>

namespace rtloop {

std::string fileMappedAt(const void* address) {
    const auto wanted = reinterpret_cast<std::uintptr_t>(address);
    // A line is "first-end permissions offset device inode path".
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        const std::size_t path = line.find('/');
        if (path != line.npos && std::stoull(line, nullptr, 16) <= wanted &&
            wanted < std::stoull(line.substr(line.find('-') + 1), nullptr, 16))
            return line.substr(path);
    }
    return "";
}

std::vector<std::string> loadedLibraries() {
    using Loaded = std::vector<std::pair<std::string, const void*>>;
    Loaded loaded;
    dl_iterate_phdr(
        [](dl_phdr_info* library, std::size_t, void* list) {
            static_cast<Loaded*>(list)->emplace_back(library->dlpi_name, library->dlpi_phdr);
            return 0;
        },
        &loaded);
    std::vector<std::string> paths;
    // The program itself and the kernel's own library have no path. A relative one may be from before a cd.
    for (const auto& [name, address] : loaded)
        if (name.find('/') != name.npos)
            paths.push_back(name[0] == '/' ? name : fileMappedAt(address));
    return paths;
}

void loadTypes(const std::vector<DeviceScript>& devices, const std::vector<std::string>& libraries) {
    const auto isKnown = [](const DeviceScript& device) {
        const std::vector<NodeType> types = nodeTypes();
        return std::any_of(types.begin(), types.end(), [&](const NodeType& type) {
            return type.kind == NodeKind::Io && sameName(type.name, device.node.type);
        });
    };
    for (const std::string& library : libraries) {
        if (std::all_of(devices.begin(), devices.end(), isKnown))
            return;
        // As dlload does. If it fails, the type is reported as unknown.
        dlopen(library.c_str(), RTLD_LAZY | RTLD_GLOBAL);
    }
}

} // namespace rtloop
