/* Network reflective memory for programs that are not IOCs. Link with -lrtloopNrm; EPICS is not needed. */
#ifndef RTLOOP_NRM_H
#define RTLOOP_NRM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct NrmStation NrmStation;
typedef struct NrmWriter NrmWriter;

typedef enum { NRM_U8 = 1, NRM_I8, NRM_U16, NRM_I16, NRM_U32, NRM_I32, NRM_U64, NRM_I64, NRM_F32, NRM_F64 } NrmType;
typedef enum {
    NRM_VALID,
    NRM_NO_DATA,
    NRM_SILENT,
    NRM_WITHDRAWN,
    NRM_WRONG_TYPE,
    NRM_BUSY,
    NRM_BAD_ARGUMENT
} NrmStatus;
typedef enum { NRM_STARTING, NRM_ONLINE, NRM_NO_MASTER, NRM_REFUSED, NRM_STANDBY } NrmState;

typedef struct {
    size_t count;    /* elements copied; 0 unless the status is NRM_VALID or NRM_SILENT */
    uint64_t serial; /* changes with each write */
    uint64_t shot;   /* in which it was written, or 0 */
    double age;      /* seconds since it was written */
    double silence;  /* seconds since its owner was last known to hold it */
} NrmSample;

typedef struct {
    NrmState state;
    int secondMaster;
    unsigned slaves;
    uint64_t cycles, missed, lost, late, duplicate, corrupt, foreign, unsent, dropped;
    uint64_t bytesSent, bytesReceived;
    uint64_t roundTrips;
    double roundTripP50, roundTripP99, roundTripMax; /* in seconds */
    char problem[512];                               /* empty while all is well */
} NrmStatistics;

/* A function that fails returns NULL, -1 or NRM_BAD_ARGUMENT, and nrmError() then gives this thread the reason.
 * Those that return a count or a shot give 0 for a NULL station, with the reason too. */

/* Set-up. */

/* Takes the options of nrmCreate but for cpu, priority and scanRate, such as "role=slave interface=eth1 owns=0x100:64".
 */
NrmStation* nrmOpen(const char* options);
/* Declares a value of up to `count` elements, before nrmStart. It lives as long as the station. */
NrmWriter* nrmAddWriter(NrmStation* station, uint32_t offset, NrmType type, size_t count);
/* Starts the station's thread, which inherits the caller's scheduling policy, priority and CPUs. */
int nrmStart(NrmStation* station);
/* Sends the last writes, stops and frees. No other thread may still use the station. NULL is allowed. */
void nrmClose(NrmStation* station);
const char* nrmError(void);

/* For real-time threads too: these take no lock, allocate nothing and never wait. */

/* Replaces the value, or withdraws it if `count` is 0. Returns -1 if the write is dropped. One thread per writer. */
int nrmWrite(NrmWriter* writer, const void* elements, size_t count);
/* From the next write on, the station withdraws the value whenever it is not written again within `seconds`, as when
 * the writer's thread hangs. INFINITY, the default, suits a setting. For the writer's thread. */
int nrmSetMaxAge(NrmWriter* writer, double seconds);
/* Copies up to `count` elements, all from one write. `sample` may be NULL, and so may `elements`. */
NrmStatus nrmRead(NrmStation* station, uint32_t offset, NrmType type, void* elements, size_t count, NrmSample* sample);
/* The present shot number, or 0 while there is none. */
uint64_t nrmShot(NrmStation* station);

/* Waits until the count of cycles, with those missed, differs from `seen`, or for `seconds`. Returns the count. */
uint64_t nrmWaitForCycle(NrmStation* station, uint64_t seen, double seconds);

/* Takes a lock, so it is not for real-time threads. */
int nrmGetStatistics(NrmStation* station, NrmStatistics* statistics);

#ifdef __cplusplus
}
#endif

#endif
