#pragma once

#include <functional>
#include <string>

namespace rtloop {

/// Runs an Io in a loop of its own, in this thread, with ao0 wired to ai0 outside. It prints what it finds.
/// Throws Error if the verdict is FAIL, or if the test cannot begin.
void runSelfTest(const std::string& type, const std::string& ioOptions, const std::string& testOptions,
                 const std::function<void(const std::string&)>& print);

} // namespace rtloop
