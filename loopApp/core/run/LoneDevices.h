#pragma once

#include <map>

#include "DeviceScript.h"
#include "Program.h"

namespace rtloop {

/// A loop's devices, made anew with no control law, so that they can be taken safe. They are prepared, and not open.
/// One that cannot be made is left out, and does not hinder the others.
class LoneDevices {
public:
    /// Throws Error only if the loop's options are wrong.
    LoneDevices(const std::string& loopName, const std::string& loopOptions, const std::vector<DeviceScript>& scripts);

    /// Null if it was left out.
    NodeEntry* find(const std::string& name) const;
    const std::string& whyLeftOut(const std::string& name) const { return leftOut_.at(name); }
    /// Why the first write that failed did so, or empty.
    std::string fault() const { return program_ ? std::string(program_->gate().cause()) : ""; }

private:
    NodeEntries declare(const std::vector<DeviceScript>& scripts, const LoopOptions& options);

    std::unique_ptr<Program> program_;
    std::map<std::string, std::string> leftOut_;
};

} // namespace rtloop
