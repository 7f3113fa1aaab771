// Remote atomics. On a neighbour's word each is inline, and complete on return.
#ifndef _GASNET_RATOMIC_H
#define _GASNET_RATOMIC_H

#include <nabe/abi_atomic.h>

#include "gasnetex.h"

NABE_BEGIN_API

typedef struct nabe_domain* gex_AD_t;
#define GEX_AD_INVALID ((gex_AD_t)0)

void gex_AD_Create(gex_AD_t* _ad, gex_TM_t _tm, gex_DT_t _type, gex_OP_t _ops, gex_Flags_t _flags);
void gex_AD_Destroy(gex_AD_t _ad);
gex_Flags_t gex_AD_QueryFlags(gex_AD_t _ad);
gex_TM_t gex_AD_QueryTM(gex_AD_t _ad);
gex_DT_t gex_AD_QueryDT(gex_AD_t _ad);
gex_OP_t gex_AD_QueryOps(gex_AD_t _ad);
void gex_AD_SetCData(gex_AD_t _ad, const void* _data);
void* gex_AD_QueryCData(gex_AD_t _ad);

// For the rest: other neighborhoods, and mistakes. Gives an event, or GEX_EVENT_NO_OP.
gex_Event_t nabe_atomic(gex_AD_t _ad, enum nabe_type _type, void* _result, gex_Rank_t _rank,
                        void* _address, gex_OP_t _op, const void* _operands, gex_Flags_t _flags,
                        enum nabe_mode _mode);

// NOLINTBEGIN(bugprone-macro-parentheses)
#define NABE_AD_PARAMETERS(T)                                                           \
  gex_AD_t _ad, T *_result, gex_Rank_t _rank, void *_address, gex_OP_t _op, T _a, T _b, \
      gex_Flags_t _flags
#define NABE_DEFINE_AD_OPS(NAME, T, Bits, Math, INTEGER)                                           \
  NABE_INLINE gex_Event_t nabe_ad_op_##NAME(NABE_AD_PARAMETERS(T), enum nabe_mode _mode) {         \
    T _operands[2];                                                                                \
    if (_flags & GEX_FLAG_AD_REL) __atomic_thread_fence(__ATOMIC_RELEASE);                         \
    if (nabe_try_atomic_##NAME(_ad, !!(_flags & GEX_FLAG_RANK_IS_JOBRANK), _rank, _address, _op,   \
                               _a, _b, _result)) {                                                 \
      if (_flags & GEX_FLAG_AD_ACQ) __atomic_thread_fence(__ATOMIC_ACQUIRE);                       \
      return GEX_EVENT_INVALID;                                                                    \
    }                                                                                              \
    _operands[0] = _a;                                                                             \
    _operands[1] = _b;                                                                             \
    return nabe_atomic(_ad, NABE_##NAME, _result, _rank, _address, _op, _operands, _flags, _mode); \
  }                                                                                                \
  NABE_INLINE gex_Event_t gex_AD_OpNB_##NAME(NABE_AD_PARAMETERS(T)) {                              \
    return nabe_ad_op_##NAME(_ad, _result, _rank, _address, _op, _a, _b, _flags, NABE_NB);         \
  }                                                                                                \
  NABE_INLINE int gex_AD_OpNBI_##NAME(NABE_AD_PARAMETERS(T)) {                                     \
    return !!nabe_ad_op_##NAME(_ad, _result, _rank, _address, _op, _a, _b, _flags, NABE_NBI);      \
  }
// NOLINTEND(bugprone-macro-parentheses)
NABE_EACH_TYPE(NABE_DEFINE_AD_OPS)

NABE_END_API
#endif
