// The sources that were registered through samplerSource.h.
#pragma once

#include "Source.h"

namespace rtloop {

/// Null if there is none of that name.
std::unique_ptr<Source> findSiteSource(const std::string& name);

std::vector<std::string> siteSourceNames();

} // namespace rtloop
