// Teams. Nabe's collectives need no scratch space: it recommends a token amount, and hands back
// whatever it was given.
#ifndef NABE_GEX_TEAMS_H_
#define NABE_GEX_TEAMS_H_

#include "gex_base.h"

NABE_BEGIN_API

void nabe_check_team(gex_TM_t _tm, const char* _call);

NABE_INLINE gex_Rank_t gex_TM_QueryRank(gex_TM_t _tm) {
  if (!NABE_LIKELY(_tm && _tm->_size)) nabe_check_team(_tm, "gex_TM_QueryRank");
  return _tm->_rank;
}
NABE_INLINE gex_Rank_t gex_TM_QuerySize(gex_TM_t _tm) {
  if (!NABE_LIKELY(_tm && _tm->_size)) nabe_check_team(_tm, "gex_TM_QuerySize");
  return _tm->_size;
}

gex_Client_t gex_TM_QueryClient(gex_TM_t _tm);
gex_EP_t gex_TM_QueryEP(gex_TM_t _tm);
gex_Flags_t gex_TM_QueryFlags(gex_TM_t _tm);
void gex_TM_SetCData(gex_TM_t _tm, const void* _data);
void* gex_TM_QueryCData(gex_TM_t _tm);

size_t gex_TM_Split(gex_TM_t* _new_tm, gex_TM_t _parent, int _color, int _key, void* _scratch,
                    size_t _scratch_size, gex_Flags_t _flags);
size_t gex_TM_Create(gex_TM_t* _new_tms, size_t _new_count, gex_TM_t _parent,
                     gex_EP_Location_t* _members, size_t _count, gex_Addr_t* _scratches,
                     size_t _scratch_size, gex_Flags_t _flags);
int gex_TM_Destroy(gex_TM_t _tm, gex_Memvec_t* _scratch, gex_Flags_t _flags);
gex_TM_t gex_TM_Pair(gex_EP_t _local, gex_EP_Index_t _remote);

gex_Rank_t gex_TM_TranslateRankToJobrank(gex_TM_t _tm, gex_Rank_t _rank);
gex_Rank_t gex_TM_TranslateJobrankToRank(gex_TM_t _tm, gex_Rank_t _job_rank);
gex_EP_Location_t gex_TM_TranslateRankToEP(gex_TM_t _tm, gex_Rank_t _rank, gex_Flags_t _flags);

gex_Event_t gex_Coll_BarrierNB(gex_TM_t _tm, gex_Flags_t _flags);

// GASNet-1's barrier, over the whole job.
#define GASNET_BARRIERFLAG_ANONYMOUS 1
#define GASNET_BARRIERFLAG_MISMATCH 2
#define GASNET_BARRIERFLAG_UNNAMED 9

void gasnet_barrier_notify(int _id, int _flags);
int gasnet_barrier_wait(int _id, int _flags);
int gasnet_barrier_try(int _id, int _flags);
int gasnet_barrier(int _id, int _flags);
// Gives the last barrier's name and returns zero, if it had one.
int gasnet_barrier_result(int* _id);

NABE_END_API
#endif
