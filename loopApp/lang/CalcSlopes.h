// What an expression does with one of its inputs, found by trying values.
#pragma once

#include <rtloop/engine/Relation.h>

#include "Expression.h"

namespace rtloop {

/// Fills in the term's slope. Where the result has gone flat for good, it gives the edge and the slope before it.
/// Returns whether it is a clamp that makes it flat, and no mere step, as that of a comparison.
bool describeInput(const Expression& expression, const CalcState& state, std::size_t letter,
                   Relation::Term& term) noexcept;

/// For a term found at rest: adds the edge that the input is beyond at `present`, behind a filter.
void addEdgeBetween(const Expression& expression, CalcState state, std::size_t letter, double present,
                    Relation::Term& term) noexcept;

/// Whether the slope to this input differs between the two. One that has become 0 does not count: a limit or a
/// constant has taken over, and must act at once.
bool changesSlope(const Expression& expression, const CalcState& before, const CalcState& now,
                  std::size_t letter) noexcept;

/// The status that the result gets from this input's. It is 0 if the input makes no difference.
Marks marksFrom(const Expression& expression, const CalcState& state, std::size_t letter, Marks marks) noexcept;

} // namespace rtloop
