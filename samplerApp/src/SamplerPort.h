#pragma once

#include "MeasurePvs.h"
#include "Port.h"
#include "Sampler.h"

namespace rtloop {

/// A sampler and its PVs. It lives as long as the process.
class SamplerPort {
public:
    /// Throws Error, and then leaves the name free.
    SamplerPort(const std::string& name, const std::string& options);

    Port& port() { return port_; }
    Sampler& sampler() { return sampler_; }

    /// For samplerReport and asynReport.
    std::string describe();

private:
    void addSetting(const std::string& name, const Spec& spec, const std::function<void(const Value&)>& apply);
    void update();

    Sampler sampler_;
    Port& port_;
    std::deque<MeasurePvs> stages_;
    Sampler::Results results_;
};

} // namespace rtloop
