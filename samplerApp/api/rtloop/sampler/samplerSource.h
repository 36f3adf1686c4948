/* Lets a site's own driver give samples to samplerCreate's source=NAME. It is for C and C++. */
#ifndef RTLOOP_SAMPLER_SOURCE_H
#define RTLOOP_SAMPLER_SOURCE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The source has no such stage. */
#define RTLOOP_STAGE_ABSENT (-1)
/* The stage took time, but how much is not known. */
#define RTLOOP_STAGE_UNSEEN (-2)

/* Durations in nanoseconds. The stages must add up to the total, or to no more than it if one is unseen. */
typedef struct rtloopSample {
    int64_t irq;           /* from the event to the start of the interrupt handler */
    int64_t topToBottom;   /* from there to the start of the bottom half */
    int64_t bottomToUser;  /* from the last kernel handler to the start of a user-level handler */
    int64_t contextSwitch; /* from the last handler to the return of the waiting thread */
    int64_t total;         /* left absent, it is the sum of the stages */
} rtloopSample;

/* Causes one event, waits for it, and fills in `sample`, whose fields all start as RTLOOP_STAGE_ABSENT.
 * It runs in the sampler's thread, and must give up if the event does not come. Returns 0, or an errno. */
typedef int (*rtloopGetSample)(void* context, rtloopSample* sample);

/* Call it before the samplerCreate that names it. Returns 0; EEXIST if the name is taken, ignoring case; or EINVAL
 * unless there is a function, and the name is a letter followed by letters, digits and underscores. */
int rtloopSamplerRegisterSource(const char* name, rtloopGetSample getSample, void* context);

/* Waits for a sample that is under way, so that `context` may then be freed. Its samplers fail until the name is
 * registered again. Returns 0, or ENOENT for an unknown name.
 * Called from a source's own function, this and the last return EDEADLK. */
int rtloopSamplerRemoveSource(const char* name);

#ifdef __cplusplus
}
#endif

#endif
