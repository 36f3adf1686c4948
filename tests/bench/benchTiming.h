/* What the reference loops share: the real-time set-up, the waits and the report. None of it is rtloop's. */
#pragma once

#include <stdint.h>
#include <time.h>

enum Wait { SLEEP, HYBRID, SPIN };

struct Run {
    int cpu;
    enum Wait wait;
    int64_t period, ticks;
    double margin;
    /* Ticks before number 0 let the loop settle, as a resumed IOC does before its statistics are reset. */
    int64_t origin, nextTick, due, woke;
    int64_t cycles, cpuTimeAtStart, threadTimeAtStart;
    int64_t *exec, *response;
};

static inline int64_t timeOn(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* Reads "CPU RATE SECONDS sleep|hybrid|spin". Exits on an error, as the rest do. */
struct Run parseRun(int argc, char** argv);
void pinCallingThread(int cpu);
/* Pins the calling thread at SCHED_FIFO 89, locks memory, holds /dev/cpu_dma_latency and says "ready". */
void becomeRealtime(const struct Run* run);
/* Each line of input starts a run. Returns 0 at the end of the input. */
int startRun(struct Run* run);

/* Returns the time at which the wait ended. It is inline and does no bookkeeping, so that Exec holds only the job. */
static inline int64_t awaitTick(struct Run* run) {
    const int64_t due = run->due, wakeAt = due - (int64_t)run->margin;
    int64_t now = timeOn(CLOCK_MONOTONIC);
    run->woke = 0;
    if (run->wait != SPIN && now < wakeAt) {
        const struct timespec time = {wakeAt / 1000000000, wakeAt % 1000000000};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
        run->woke = now = timeOn(CLOCK_MONOTONIC);
    }
    while (now < due)
        now = timeOn(CLOCK_MONOTONIC);
    return now;
}

static inline void recordCycle(struct Run* run, int64_t due, int64_t exec, int64_t end) {
    if (due >= run->origin) {
        run->exec[run->cycles] = exec;
        run->response[run->cycles++] = end - due;
    }
}

/* Moves on to the first tick after `start`. Returns 0 after the last tick. */
int nextTick(struct Run* run, int64_t start);

/* These print the parts of one line of JSON. */
void beginReport(const struct Run* run);
/* `unit` is that of the values, in nanoseconds. They are sorted in place. */
void reportMeasure(const char* name, int64_t* values, int64_t count, double unit);
void endReport(void);
