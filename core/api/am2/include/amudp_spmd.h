// AMUDP's job services: start-up, a barrier, an all-gather and exit.
// After start-up each rank has one endpoint, whose translation i is rank i's.
#ifndef __AMUDP_SPMD_H
#define __AMUDP_SPMD_H

#include <amudp.h>

NABE_BEGIN_API

typedef int (*amudp_spawnfn_t)(int _ranks, int _argc, char** _argv, char** _environment);
typedef void (*amudp_exitcallback_t)(int _status);

// Only a name to give to AMUDP_SPMDStartup, in place of the letter L.
int AMUDP_SPMDLocalSpawn(int _ranks, int _argc, char** _argv, char** _environment);

// With zero `_ranks` the count is the first argument, and with a null `_spawn` the next is the
// letter L; both are removed. Under a launcher they may be left out. `_depth` is ignored.
int AMUDP_SPMDStartup(int* _argc, char*** _argv, int _ranks, int _depth, amudp_spawnfn_t _spawn,
                      uint64_t* _job_id, eb_t* _bundle, ep_t* _ep);
// Whether the arguments are the program's alone, with no count and letter before them.
int AMUDP_SPMDIsWorker(char** _argv);

int AMUDP_SPMDNumProcs(void);
int AMUDP_SPMDMyProc(void);
const char* AMUDP_SPMDgetenvMaster(const char* _name);

// Both poll the bundle from start-up while they wait.
int AMUDP_SPMDBarrier(void);
int AMUDP_SPMDAllGather(const void* _mine, void* _all, size_t _bytes);

// Ends every rank. This one runs the callback, and leaves through AMUDP_SPMDkillmyprocess.
int AMUDP_SPMDExit(int _status) __attribute__((__noreturn__));
int AMUDP_SPMDSetExitCallback(amudp_exitcallback_t _callback);
extern void (*AMUDP_SPMDkillmyprocess)(int _status);

#define AMX_SPMDStartup(argc, argv, depth, job_id, bundle, ep) \
  AMUDP_SPMDStartup(argc, argv, 0, depth, NULL, job_id, bundle, ep)
#define AMX_SPMDIsWorker AMUDP_SPMDIsWorker
#define AMX_SPMDNumProcs AMUDP_SPMDNumProcs
#define AMX_SPMDMyProc AMUDP_SPMDMyProc
#define AMX_SPMDgetenvMaster AMUDP_SPMDgetenvMaster
#define AMX_SPMDBarrier AMUDP_SPMDBarrier
#define AMX_SPMDAllGather AMUDP_SPMDAllGather
#define AMX_SPMDExit AMUDP_SPMDExit
#define AMX_SPMDSetExitCallback AMUDP_SPMDSetExitCallback
#define AMX_SPMDkillmyprocess AMUDP_SPMDkillmyprocess

NABE_END_API
#endif
