// Non-contiguous put and get: by lists of pieces, by lists of addresses, or by strides.
// The lists and strides may be reused on return.
#ifndef _GASNET_VIS_H
#define _GASNET_VIS_H

#include "gasnetex.h"

NABE_BEGIN_API

#define GEX_VIS_MAX_PEERCOMPLETION ((size_t)127)
void gex_VIS_SetPeerCompletionHandler(gex_AM_Index_t _handler, const void* _payload, size_t _bytes,
                                      gex_Flags_t _flags);

// How each shape describes its destination and its source.
#define NABE_Vector_TO size_t _to_count, gex_Memvec_t const _to[]
#define NABE_Vector_FROM size_t _from_count, gex_Memvec_t const _from[]
#define NABE_Vector_PASS _to_count, _to, _from_count, _from
#define NABE_Indexed_TO size_t _to_count, void *const _to[], size_t _to_bytes
#define NABE_Indexed_FROM size_t _from_count, void *const _from[], size_t _from_bytes
#define NABE_Indexed_PASS _to_count, _to, _to_bytes, _from_count, _from, _from_bytes
#define NABE_Strided_TO void *_to, const ptrdiff_t _to_strides[]
#define NABE_Strided_FROM                                                                \
  void *_from, const ptrdiff_t _from_strides[], size_t _element, const size_t _counts[], \
      size_t _levels
#define NABE_Strided_PASS _to, _to_strides, _from, _from_strides, _element, _counts, _levels

// Whether a transfer is a single piece, and that piece's destination, source and size.
#define NABE_Vector_IS_ONE (_to_count == 1 && _from_count == 1 && _to->gex_len == _from->gex_len)
#define NABE_Vector_PIECE _to->gex_addr, _from->gex_addr, _to->gex_len
#define NABE_Indexed_IS_ONE (_to_count == 1 && _from_count == 1 && _to_bytes == _from_bytes)
#define NABE_Indexed_PIECE *_to, *_from, _to_bytes
#define NABE_Strided_IS_ONE (_levels == 0)
#define NABE_Strided_PIECE _to, _from, _element

#define NABE_VIS_BODY(Shape, shape, MODE, verb, is_put)      \
  (NABE_##Shape##_IS_ONE && !nabe_thread._notice_handler &&  \
           nabe_try_##verb(_tm, _rank, NABE_##Shape##_PIECE) \
       ? GEX_EVENT_INVALID                                   \
       : nabe_vis_##shape(is_put, MODE, _flags, _tm, _rank, NABE_##Shape##_PASS))

#define NABE_DEFINE_VIS_MODE(Shape, shape, Mode, MODE, Result, convert)                            \
  NABE_INLINE Result gex_VIS_##Shape##Put##Mode(gex_TM_t _tm, gex_Rank_t _rank, NABE_##Shape##_TO, \
                                                NABE_##Shape##_FROM, gex_Flags_t _flags) {         \
    return convert NABE_VIS_BODY(Shape, shape, MODE, put, 1);                                      \
  }                                                                                                \
  NABE_INLINE Result gex_VIS_##Shape##Get##Mode(gex_TM_t _tm, NABE_##Shape##_TO, gex_Rank_t _rank, \
                                                NABE_##Shape##_FROM, gex_Flags_t _flags) {         \
    return convert NABE_VIS_BODY(Shape, shape, MODE, get, 0);                                      \
  }

// gex_VIS_VectorPutBlocking and the seventeen like it.
#define NABE_DEFINE_VIS(Shape, shape)                                                 \
  gex_Event_t nabe_vis_##shape(int _is_put, enum nabe_mode _mode, gex_Flags_t _flags, \
                               gex_TM_t _tm, gex_Rank_t _rank, NABE_##Shape##_TO,     \
                               NABE_##Shape##_FROM);                                  \
  NABE_DEFINE_VIS_MODE(Shape, shape, Blocking, NABE_BLOCKING, int, !!)                \
  NABE_DEFINE_VIS_MODE(Shape, shape, NBI, NABE_NBI, int, !!)                          \
  NABE_DEFINE_VIS_MODE(Shape, shape, NB, NABE_NB, gex_Event_t, )
NABE_DEFINE_VIS(Vector, vector)
NABE_DEFINE_VIS(Indexed, indexed)
NABE_DEFINE_VIS(Strided, strided)

NABE_END_API
#endif
