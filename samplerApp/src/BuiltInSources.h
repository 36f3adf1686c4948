#pragma once

#include "Source.h"

namespace rtloop {

/// Each has a second thread, which gets `threadName`.
std::unique_ptr<Source> makeSignalSource(const std::string& threadName, const SamplerOptions& options);
std::unique_ptr<Source> makePacketSource(const std::string& threadName, const SamplerOptions& options);
std::unique_ptr<Source> makeGpioSource(const std::string& threadName, const SamplerOptions& options, Options& given);

/// Throws Error, as in "no signal came within 1 s".
[[noreturn]] void throwTimeout(const std::string& what, Nanos timeout);

} // namespace rtloop
