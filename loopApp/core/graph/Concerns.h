#pragma once

#include <string>
#include <vector>

namespace rtloop {

/// What a warning is about.
enum class Concern {
    CannotTrip,
    AlwaysTrips,
    NoLimits,
    AlwaysLimited,
    Unread,
    NoFeedback,
    Units,
    Restarts,
    Trial,
    Unreachable,
    DeadEnd,
    CutShort,
    NoLanding,
    Misspelt,
    LeftOut
};

/// As warnings show them and `nowarn` takes them, in the same order.
inline std::vector<std::string> concernNames() {
    return {"cannotTrip", "alwaysTrips", "noLimits", "alwaysLimited", "unread",    "noFeedback", "units",  "restarts",
            "trial",      "unreachable", "deadEnd",  "cutShort",      "noLanding", "misspelt",   "leftOut"};
}

} // namespace rtloop
