// Tells a filter from an integrator, in an expression that remembers: a filter forgets a nudge to its memory.
#pragma once

#include "Expression.h"

namespace rtloop {

/// `state` holds this cycle's inputs, and the memory of the last.
bool forgets(const Expression& expression, const CalcState& state) noexcept;

/// Moves the memory to a steady state of these inputs, if it finds one that the expression would return to.
bool findSteadyState(const Expression& expression, CalcState& state) noexcept;

} // namespace rtloop
