// Brings the device types that an IOC has from dlload into its guardian. It is in the core since Base has a link.h
// of its own, which hides the C library's.
#pragma once

#include "DeviceScript.h"

namespace rtloop {

/// The full path of the file that is mapped there, or empty.
std::string fileMappedAt(const void* address);

/// Full paths, in the order of loading.
std::vector<std::string> loadedLibraries();

/// Loads these in order, since one may need an earlier one, but no more of them than it takes to know every type.
void loadTypes(const std::vector<DeviceScript>& devices, const std::vector<std::string>& libraries);

} // namespace rtloop
