// Collectives. Any number may be in flight on a team; they run in the order that they were started.
// Floating-point results are the same on every rank, and in every run of the same job shape.
#ifndef _GASNET_COLL_H
#define _GASNET_COLL_H

#include "gasnetex.h"

NABE_BEGIN_API

typedef void (*gex_Coll_ReduceFn_t)(const void* _left, void* _right_and_result, size_t _count,
                                    const void* _data);

gex_Event_t gex_Coll_BroadcastNB(gex_TM_t _tm, gex_Rank_t _root, void* _to, const void* _from,
                                 size_t _bytes, gex_Flags_t _flags);
gex_Event_t gex_Coll_ReduceToOneNB(gex_TM_t _tm, gex_Rank_t _root, void* _to, const void* _from,
                                   gex_DT_t _type, size_t _size, size_t _count, gex_OP_t _op,
                                   gex_Coll_ReduceFn_t _function, void* _data, gex_Flags_t _flags);
gex_Event_t gex_Coll_ReduceToAllNB(gex_TM_t _tm, void* _to, const void* _from, gex_DT_t _type,
                                   size_t _size, size_t _count, gex_OP_t _op,
                                   gex_Coll_ReduceFn_t _function, void* _data, gex_Flags_t _flags);

// Nabe's additions. `_to` has `_bytes` for each member, in rank order, and so has an all-to-all's
// `_from`. That may be `_to`; an all-gather's may be the caller's own block of it.
gex_Event_t nabe_all_gather(gex_TM_t _tm, void* _to, const void* _from, size_t _bytes);
gex_Event_t nabe_all_to_all(gex_TM_t _tm, void* _to, const void* _from, size_t _bytes);

NABE_END_API
#endif
