// Put and get. To a neighbour each is an inline bounds check and a copy, complete on return.
#ifndef NABE_GEX_RMA_H_
#define NABE_GEX_RMA_H_

#include "gex_base.h"

NABE_BEGIN_API

typedef uintptr_t gex_RMA_Value_t;
#define SIZEOF_GEX_RMA_VALUE_T 8

// For the rest: other neighborhoods, and mistakes. Each gives an event, or GEX_EVENT_NO_OP.
gex_Event_t nabe_put(gex_TM_t _tm, gex_Rank_t _rank, void* _to, const void* _from, size_t _bytes,
                     gex_Event_t* _lc, gex_Flags_t _flags, enum nabe_mode _mode);
gex_Event_t nabe_get(gex_TM_t _tm, gex_Rank_t _rank, void* _to, const void* _from, size_t _bytes,
                     gex_Flags_t _flags, enum nabe_mode _mode);
gex_Event_t nabe_put_value(gex_TM_t _tm, gex_Rank_t _rank, void* _to, gex_RMA_Value_t _value,
                           size_t _bytes, gex_Flags_t _flags, enum nabe_mode _mode);
gex_RMA_Value_t nabe_get_value(gex_TM_t _tm, gex_Rank_t _rank, const void* _from, size_t _bytes);

NABE_INLINE int gex_RMA_PutBlocking(gex_TM_t _tm, gex_Rank_t _rank, void* _to, const void* _from,
                                    size_t _bytes, gex_Flags_t _flags) {
  return !nabe_try_put(_tm, _rank, _to, _from, _bytes) &&
         nabe_put(_tm, _rank, _to, _from, _bytes, GEX_EVENT_DEFER, _flags, NABE_BLOCKING);
}

NABE_INLINE int gex_RMA_PutNBI(gex_TM_t _tm, gex_Rank_t _rank, void* _to, const void* _from,
                               size_t _bytes, gex_Event_t* _lc, gex_Flags_t _flags) {
  nabe_complete_locally(_lc);
  return !nabe_try_put(_tm, _rank, _to, _from, _bytes) &&
         nabe_put(_tm, _rank, _to, _from, _bytes, _lc, _flags, NABE_NBI);
}

NABE_INLINE gex_Event_t gex_RMA_PutNB(gex_TM_t _tm, gex_Rank_t _rank, void* _to, const void* _from,
                                      size_t _bytes, gex_Event_t* _lc, gex_Flags_t _flags) {
  nabe_complete_locally(_lc);
  return nabe_try_put(_tm, _rank, _to, _from, _bytes)
             ? GEX_EVENT_INVALID
             : nabe_put(_tm, _rank, _to, _from, _bytes, _lc, _flags, NABE_NB);
}

NABE_INLINE int gex_RMA_GetBlocking(gex_TM_t _tm, void* _to, gex_Rank_t _rank, void* _from,
                                    size_t _bytes, gex_Flags_t _flags) {
  return !nabe_try_get(_tm, _rank, _to, _from, _bytes) &&
         nabe_get(_tm, _rank, _to, _from, _bytes, _flags, NABE_BLOCKING);
}

NABE_INLINE int gex_RMA_GetNBI(gex_TM_t _tm, void* _to, gex_Rank_t _rank, void* _from,
                               size_t _bytes, gex_Flags_t _flags) {
  return !nabe_try_get(_tm, _rank, _to, _from, _bytes) &&
         nabe_get(_tm, _rank, _to, _from, _bytes, _flags, NABE_NBI);
}

NABE_INLINE gex_Event_t gex_RMA_GetNB(gex_TM_t _tm, void* _to, gex_Rank_t _rank, void* _from,
                                      size_t _bytes, gex_Flags_t _flags) {
  return nabe_try_get(_tm, _rank, _to, _from, _bytes)
             ? GEX_EVENT_INVALID
             : nabe_get(_tm, _rank, _to, _from, _bytes, _flags, NABE_NB);
}

// A value's low bytes come first in memory, on both supported processors.
NABE_INLINE gex_Event_t nabe_put_any_value(gex_TM_t _tm, gex_Rank_t _rank, void* _to,
                                           gex_RMA_Value_t _value, size_t _bytes,
                                           gex_Flags_t _flags, enum nabe_mode _mode) {
  return _bytes <= sizeof _value && nabe_try_put(_tm, _rank, _to, &_value, _bytes)
             ? GEX_EVENT_INVALID
             : nabe_put_value(_tm, _rank, _to, _value, _bytes, _flags, _mode);
}

NABE_INLINE int gex_RMA_PutBlockingVal(gex_TM_t _tm, gex_Rank_t _rank, void* _to,
                                       gex_RMA_Value_t _value, size_t _bytes, gex_Flags_t _flags) {
  return !!nabe_put_any_value(_tm, _rank, _to, _value, _bytes, _flags, NABE_BLOCKING);
}

NABE_INLINE int gex_RMA_PutNBIVal(gex_TM_t _tm, gex_Rank_t _rank, void* _to, gex_RMA_Value_t _value,
                                  size_t _bytes, gex_Flags_t _flags) {
  return !!nabe_put_any_value(_tm, _rank, _to, _value, _bytes, _flags, NABE_NBI);
}

NABE_INLINE gex_Event_t gex_RMA_PutNBVal(gex_TM_t _tm, gex_Rank_t _rank, void* _to,
                                         gex_RMA_Value_t _value, size_t _bytes,
                                         gex_Flags_t _flags) {
  return nabe_put_any_value(_tm, _rank, _to, _value, _bytes, _flags, NABE_NB);
}

// It has no way to say that it did nothing, so it ignores GEX_FLAG_IMMEDIATE.
NABE_INLINE gex_RMA_Value_t gex_RMA_GetBlockingVal(gex_TM_t _tm, gex_Rank_t _rank, void* _from,
                                                   size_t _bytes, gex_Flags_t _flags) {
  gex_RMA_Value_t _value = 0;
  (void)_flags;
  return _bytes <= sizeof _value && nabe_try_get(_tm, _rank, &_value, _from, _bytes)
             ? _value
             : nabe_get_value(_tm, _rank, _from, _bytes);
}

NABE_END_API
#endif
