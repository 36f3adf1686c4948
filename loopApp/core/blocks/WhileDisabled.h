#pragma once

#include <rtloop/engine/Declaration.h>

namespace rtloop {

/// For blocks whose memory may be a filter's or an integrator's.
enum class WhileDisabled { Reset, Hold, Run, Auto };

inline WhileDisabled declareWhileDisabled(Declaration& node, const std::string& memory) {
    return node
        .option("whileDisabled", Spec::choice({"reset", "hold", "run", "auto"}, static_cast<int>(WhileDisabled::Auto)),
                "What happens to " + memory +
                    " while the loop is disabled. `auto` lets a filter run, and stops an integrator or a controller")
        .choice<WhileDisabled>();
}

} // namespace rtloop
