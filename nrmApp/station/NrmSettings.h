#pragma once

#include <rtloop/options/Options.h>

#include "NrmAddress.h"

namespace rtloop::nrm {

enum class Role { Master, Slave };

struct Settings {
    static constexpr std::size_t smallestFrame = 256;

    /// Throws Error. A caller with options of its own reads those first.
    static Settings read(Options& options);
    /// The timeout on a network with this period.
    Nanos timeoutFor(Nanos period) const noexcept;
    /// Three periods, less what rounding may have added to each.
    static constexpr Nanos shortestTimeout(Nanos period) { return 3 * (period - 1); }

    Role role = Role::Slave;
    std::string interface;
    /// Empty, and `frameBytes` 0, until the interface has supplied its address and MTU.
    std::string name;
    std::size_t frameBytes = 0;
    std::uint16_t networkId = 0;
    double rate = 0;
    double shotRate = 0;
    std::string shotFile;
    Ranges owns;
    /// 0 for the default.
    Nanos timeout = 0;
};

} // namespace rtloop::nrm
