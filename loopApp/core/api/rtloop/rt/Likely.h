// After a sleep the processor has forgotten its branches, and each one that is taken costs a miss.
// These keep the usual cycle on one straight line of code.
#pragma once

#define RTLOOP_USUALLY(condition) __builtin_expect(static_cast<bool>(condition), 1)
#define RTLOOP_RARELY(condition) __builtin_expect(static_cast<bool>(condition), 0)
