/* Private callback queues. See docs/reference/queues.md. */
#ifndef MCOREQUEUE_H
#define MCOREQUEUE_H

#include <callback.h>
#include <dbScan.h>
#include <epicsTypes.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Valid for as long as the process lives. */
typedef struct mcoreQueue* mcoreQueueId;

typedef enum {
    mcoreQueueOk = 0,
    /* The request was dropped, and counted. */
    mcoreQueueFull = 1,
    /* The IOC is shutting down. */
    mcoreQueueStopped = 2,
    /* The queue, the scan, the callback or its function is NULL. */
    mcoreQueueBadArgument = 3
} mcoreQueueStatus;

typedef struct mcoreQueueStatistics {
    unsigned length;
    unsigned threads;
    /* Requests that wait now. */
    unsigned depth;
    /* The rest count from the last reset. */
    unsigned highWater;
    epicsUInt64 started;
    epicsUInt64 dropped;
    /* Seconds from submitting a request until a thread starts it. NaN until one has been started. */
    double meanLatency;
    double maxLatency;
} mcoreQueueStatistics;

/* Starts the threads, at `priority` on the EPICS scale. A length of 0 has no threads, and runs each request in its
 * caller. Prints the cause and returns NULL on failure. */
mcoreQueueId mcoreQueueCreate(const char* name, unsigned length, unsigned threads, unsigned priority);
/* NULL if there is none. */
mcoreQueueId mcoreQueueFind(const char* name);

/* In place of scanIoRequest and callbackRequest. Unless the length is 0, these take no lock, allocate nothing and
 * print nothing, and any number of threads may call them. The callback must live until it has run. */
mcoreQueueStatus mcoreQueueScan(mcoreQueueId queue, IOSCANPVT scan);
mcoreQueueStatus mcoreQueueCallback(mcoreQueueId queue, epicsCallback* callback);

mcoreQueueStatus mcoreQueueGetStatistics(mcoreQueueId queue, mcoreQueueStatistics* stats);
void mcoreQueueReset(mcoreQueueId queue);
/* Prints one queue, or all for NULL. Returns -1 if there is none of that name. */
long mcoreQueueShow(const char* name);

#ifdef __cplusplus
}
#endif

#endif
