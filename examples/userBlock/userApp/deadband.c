#include <math.h>

#include <rtloop/cblock/rtloopBlock.h>

enum { IN, CENTRE };
enum { BAND, ALARM };

static const rtloopPort inputs[] = {
    {.name = "in", .help = "Signal to follow"}, {.name = "centre", .help = "Where it should be"}, {0}};
static const rtloopPort outputs[] = {{.name = "out", .help = "in - centre, as of its last big move"}, {0}};
static const rtloopParameter parameters[] = {
    {.name = "band", .help = "Smaller moves are ignored", .initial = 0.1, .min = 0, .max = INFINITY},
    {.name = "alarm", .help = "A larger distance is a fault", .initial = 5, .min = 0, .max = INFINITY},
    {0}};

static const char* check(const double* values) {
    return values[BAND] < values[ALARM] ? NULL : "band must be below alarm";
}

static const char* step(const rtloopCycle* cycle) {
    double* const held = cycle->state;
    const char* fault = NULL;
    for (size_t i = 0; i < cycle->width; ++i) {
        const double distance = cycle->in[IN][i] - cycle->in[CENTRE][i];
        if (fabs(distance - held[i]) > cycle->parameters[BAND])
            held[i] = distance;
        if (fabs(distance) > cycle->parameters[ALARM])
            fault = "in is too far from centre";
        cycle->out[0][i] = isnan(distance) ? NAN : held[i];
    }
    return fault;
}

/* Apart from small moves, out goes with in. This lets limits and rails pass the block, channel by channel. */
static double slope(const rtloopCycle* cycle, size_t element) {
    (void)cycle;
    (void)element;
    return 1;
}

static const rtloopBlock deadband = {
    .version = RTLOOP_BLOCK_VERSION,
    .name = "deadband",
    .help = "Ignores small moves of a signal.",
    .inputs = inputs,
    .outputs = outputs,
    .parameters = parameters,
    .stateBytesPerElement = sizeof(double),
    .check = check,
    .step = step,
    .slope = slope,
};

RTLOOP_REGISTER_BLOCK(deadband)
