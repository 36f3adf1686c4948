#pragma once

#include <rtloop/engine/Declaration.h>

namespace rtloop {

/// For blocks that cannot tell whether their memory is a filter's or an integrator's.
enum class WhileDisabled { Reset, Hold, Run };

inline WhileDisabled declareWhileDisabled(Declaration& node, const std::string& memory) {
    return node
        .option("whileDisabled", Spec::choice({"reset", "hold", "run"}),
                "What happens to " + memory +
                    " while the loop is disabled. Use `run` for a filter, never for an integrator")
        .choice<WhileDisabled>();
}

} // namespace rtloop
