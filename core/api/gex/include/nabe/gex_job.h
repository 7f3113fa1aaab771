// Joining and leaving the job, and asking about its ranks, neighborhoods and hosts.
#ifndef NABE_GEX_JOB_H_
#define NABE_GEX_JOB_H_

#include "gex_base.h"
#include "gex_identity.h"

NABE_BEGIN_API

// `_idents` is only there to be found in the executable.
int nabe_client_init(gex_Client_t* _client, gex_EP_t* _ep, gex_TM_t* _tm, const char* _name,
                     gex_Flags_t _flags, int _threaded, const char* _idents);

// The arguments are left as they are, and may be null.
NABE_INLINE int gex_Client_Init(gex_Client_t* _client, gex_EP_t* _ep, gex_TM_t* _tm,
                                const char* _name, int* _argc, char*** _argv, gex_Flags_t _flags) {
  (void)_argc;
  (void)_argv;
  return nabe_client_init(_client, _ep, _tm, _name, _flags, GASNET_HIDDEN_AM_CONCURRENCY_LEVEL,
                          NABE_IDENTS);
}

// Ends every rank. This one leaves through exit().
void gasnet_exit(int _status) __attribute__((__noreturn__));

const char* gex_Client_QueryName(gex_Client_t _client);
gex_Flags_t gex_Client_QueryFlags(gex_Client_t _client);
void gex_Client_SetCData(gex_Client_t _client, const void* _data);
void* gex_Client_QueryCData(gex_Client_t _client);

gex_Rank_t gex_System_QueryJobRank(void);
gex_Rank_t gex_System_QueryJobSize(void);
uint64_t gex_System_QueryMaxThreads(void);
int gex_System_GetVerboseErrors(void);
void gex_System_SetVerboseErrors(int _enable);
const char* gasnet_ErrorName(int _code);
const char* gasnet_ErrorDesc(int _code);
char* gasnet_getenv(const char* _name);

typedef const struct {
  gex_Rank_t gex_jobrank;
} gex_RankInfo_t;

// The lists ascend, and last as long as the process. Any pointer may be null.
void gex_System_QueryNbrhdInfo(gex_RankInfo_t** _ranks, gex_Rank_t* _count, gex_Rank_t* _my_index);
void gex_System_QueryHostInfo(gex_RankInfo_t** _ranks, gex_Rank_t* _count, gex_Rank_t* _my_index);
void gex_System_QueryMyPosition(gex_Rank_t* _neighborhoods, gex_Rank_t* _my_neighborhood,
                                gex_Rank_t* _hosts, gex_Rank_t* _my_host);

typedef struct {
  gex_Rank_t host;
  gex_Rank_t supernode;  // the neighborhood
  uintptr_t offset;      // from an address in that rank's segment to the same byte here
} gasnet_nodeinfo_t;

int gasnet_getNodeInfo(gasnet_nodeinfo_t* _table, int _count);

#define GEX_THREAD_ROLE_RCV 1U
#define GEX_THREAD_ROLE_SND 2U

typedef struct {
  const char* gex_device_list;
  unsigned int gex_thread_roles;
  void* (*gex_progress_fn)(void*);
  void* gex_progress_arg;
} gex_ProgressThreadInfo_t;

// The polling threads of NABE_POLLING_THREADS, for a client that gave GEX_FLAG_DEFER_THREADS.
int gex_System_QueryProgressThreads(gex_Client_t _client, unsigned int* _count,
                                    const gex_ProgressThreadInfo_t** _threads, gex_Flags_t _flags);
int gex_System_QueryHiddenAMConcurrencyLevel(void);

NABE_END_API
#endif
