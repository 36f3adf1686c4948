/* The least that a loop can do: read four inputs, and write one of them.
 * Usage: bareLoop CPU RATE SECONDS WAIT [counter|unpaced|clocks] */
#include <stdio.h>
#include <string.h>

#include "benchTiming.h"

static volatile double adc[4], dac;

static inline void copy(void) {
    const double inputs[4] = {adc[0], adc[1], adc[2], adc[3]};
    dac = inputs[0];
}

/* The cycle counter, read only once all earlier instructions have finished. */
static inline int64_t orderedCounter(void) {
#if defined(__x86_64__)
    __builtin_ia32_lfence();
    return (int64_t)__builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    int64_t count;
    __asm__ volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(count)::"memory");
    return count;
#else
    return timeOn(CLOCK_MONOTONIC);
#endif
}

static void stampWithClock(struct Run* run) {
    int64_t start = 0;
    do {
        start = awaitTick(run);
        copy();
        const int64_t end = timeOn(CLOCK_MONOTONIC);
        recordCycle(run, run->due, end - start, end);
    } while (nextTick(run, start));
    beginReport(run);
    reportMeasure("Exec", run->exec, run->cycles, 1);
    reportMeasure("Response", run->response, run->cycles, 1);
}

/* The wait stays on the clock, so this gives no Response. */
static void stampWithCounter(struct Run* run) {
    const int64_t firstTime = timeOn(CLOCK_MONOTONIC), firstCount = orderedCounter();
    int64_t woke = 0;
    do {
        woke = awaitTick(run);
        const int64_t start = orderedCounter();
        copy();
        recordCycle(run, run->due, orderedCounter() - start, woke);
    } while (nextTick(run, woke));
    const double unit = (double)(timeOn(CLOCK_MONOTONIC) - firstTime) / (double)(orderedCounter() - firstCount);
    beginReport(run);
    reportMeasure("Exec", run->exec, run->cycles, unit);
}

/* Cycles back to back, with their two stamps and their bookkeeping. */
static void runUnpaced(struct Run* run) {
    const int64_t began = timeOn(CLOCK_MONOTONIC), used = timeOn(CLOCK_PROCESS_CPUTIME_ID);
    int64_t end = began, cycles = 0;
    for (run->origin = began; end < began + run->ticks * run->period; ++cycles) {
        const int64_t due = end, start = timeOn(CLOCK_MONOTONIC);
        copy();
        end = timeOn(CLOCK_MONOTONIC);
        run->cycles = run->cycles < run->ticks ? run->cycles : 0;
        recordCycle(run, due, end - start, end);
    }
    const double elapsed = (double)(end - began), cpuTime = (double)(timeOn(CLOCK_PROCESS_CPUTIME_ID) - used);
    printf("{\"Whole cycle\": %g, \"CPU %%\": %g", elapsed / (double)cycles / 1e3, 100 * cpuTime / elapsed);
}

/* A clock may step by several nanoseconds, so reads are timed in batches. The median leaves out interrupts. */
static void timeClocks(void) {
    enum { BATCHES = 201, READS = 500 };
    int64_t clock[BATCHES], counter[BATCHES];
    for (int batch = 0; batch < BATCHES; ++batch) {
        const int64_t first = timeOn(CLOCK_MONOTONIC);
        int64_t middle = 0;
        for (int read = 0; read < READS; ++read)
            middle = timeOn(CLOCK_MONOTONIC);
        for (int read = 0; read < READS; ++read)
            dac = (double)orderedCounter();
        counter[batch] = timeOn(CLOCK_MONOTONIC) - middle;
        clock[batch] = middle - first;
    }
    printf("{\"Reads\": %d", BATCHES * READS);
    reportMeasure("Clock", clock, BATCHES, 1.0 / READS);
    reportMeasure("Counter", counter, BATCHES, 1.0 / READS);
}

int main(int argc, char** argv) {
    struct Run run = parseRun(argc, argv);
    const char* const variant = argc > 5 ? argv[5] : "";
    becomeRealtime(&run);
    while (startRun(&run)) {
        if (strcmp(variant, "counter") == 0)
            stampWithCounter(&run);
        else if (strcmp(variant, "unpaced") == 0)
            runUnpaced(&run);
        else if (strcmp(variant, "clocks") == 0)
            timeClocks();
        else
            stampWithClock(&run);
        endReport();
    }
    return 0;
}
