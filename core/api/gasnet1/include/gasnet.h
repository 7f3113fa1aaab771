// GASNet-1, as GASNet-EX calls on the team of the whole job. The two mix freely, however the job
// was joined, and messages name the GASNet-EX call.
#ifndef _INCLUDED_GASNET_H
#define _INCLUDED_GASNET_H

#include <gasnet_vis.h>
#include <gasnetex.h>

NABE_BEGIN_API

#define GASNET_VERSION GASNET_SPEC_VERSION_MAJOR

typedef gex_Rank_t gasnet_node_t;
typedef gex_Token_t gasnet_token_t;
typedef gex_AM_Index_t gasnet_handler_t;
typedef gex_AM_Arg_t gasnet_handlerarg_t;
typedef gex_Event_t gasnet_handle_t;
typedef gex_RMA_Value_t gasnet_register_value_t;
typedef gex_HSL_t gasnet_hsl_t;

#define GASNET_INVALID_HANDLE GEX_EVENT_INVALID
#define SIZEOF_GASNET_REGISTER_VALUE_T SIZEOF_GEX_RMA_VALUE_T
#define GASNET_HSL_INITIALIZER GEX_HSL_INITIALIZER

typedef struct {
  gasnet_handler_t index;
  gex_AM_Fn_t fnptr;
} gasnet_handlerentry_t;

typedef struct {
  void* addr;
  size_t len;
} gasnet_memvec_t;

// The job.

NABE_INLINE int gasnet_init(int* _argc, char*** _argv) {
  return gex_Client_Init(NULL, NULL, NULL, "LEGACY", _argc, _argv, GEX_FLAG_USES_GASNET1);
}
int gasnet_attach(gasnet_handlerentry_t* _table, int _count, uintptr_t _size, uintptr_t _heap_gap);
void gasnet_QueryGexObjects(gex_Client_t* _client, gex_EP_t* _ep, gex_TM_t* _tm,
                            gex_Segment_t* _segment);
#define gasnet_mynode gex_System_QueryJobRank
#define gasnet_nodes gex_System_QueryJobSize

// Active messages.

#define gasnet_AMMaxArgs() ((size_t)gex_AM_MaxArgs())
#define gasnet_AMMaxMedium gex_AM_LUBRequestMedium
#define gasnet_AMMaxLongRequest gex_AM_LUBRequestLong
#define gasnet_AMMaxLongReply gex_AM_LUBReplyLong

NABE_INLINE int gasnet_AMGetMsgSource(gasnet_token_t _token, gasnet_node_t* _source) {
  gex_Token_Info_t _info;
  gex_Token_Info(_token, &_info, GEX_TI_SRCRANK);
  *_source = _info.gex_srcrank;
  return GASNET_OK;
}

#define NABE_G1_TO_Request gasnet_node_t _node
#define NABE_G1_TO_Reply gasnet_token_t _token
#define NABE_G1_PASS_Request nabe_world, _node
#define NABE_G1_PASS_Reply _token

#define NABE_G1_DEFINE_LONG(M, Way, Name)                                                         \
  NABE_INLINE int gasnet_AM##Way##Name##M(NABE_G1_TO_##Way, gasnet_handler_t _handler,            \
                                          const void* _from, size_t _bytes,                       \
                                          void* _to NABE_PARAMETERS(M)) {                         \
    return gex_AM_##Way##Long##M(NABE_G1_PASS_##Way, _handler, _from, _bytes, _to, GEX_EVENT_NOW, \
                                 0 NABE_ARGUMENTS(M));                                            \
  }
#define NABE_G1_DEFINE_SENDS_ON(M, Way)                                                            \
  NABE_INLINE int gasnet_AM##Way##Short##M(NABE_G1_TO_##Way,                                       \
                                           gasnet_handler_t _handler NABE_PARAMETERS(M)) {         \
    return gex_AM_##Way##Short##M(NABE_G1_PASS_##Way, _handler, 0 NABE_ARGUMENTS(M));              \
  }                                                                                                \
  NABE_INLINE int gasnet_AM##Way##Medium##M(NABE_G1_TO_##Way, gasnet_handler_t _handler,           \
                                            const void* _from, size_t _bytes NABE_PARAMETERS(M)) { \
    return gex_AM_##Way##Medium##M(NABE_G1_PASS_##Way, _handler, _from, _bytes, GEX_EVENT_NOW,     \
                                   0 NABE_ARGUMENTS(M));                                           \
  }                                                                                                \
  NABE_G1_DEFINE_LONG(M, Way, Long)
#define NABE_G1_DEFINE_SENDS(M)       \
  NABE_G1_DEFINE_SENDS_ON(M, Request) \
  NABE_G1_DEFINE_SENDS_ON(M, Reply) NABE_G1_DEFINE_LONG(M, Request, LongAsync)
NABE_EACH_COUNT(NABE_G1_DEFINE_SENDS)

#define gasnet_hsl_init gex_HSL_Init
#define gasnet_hsl_destroy gex_HSL_Destroy
#define gasnet_hsl_lock gex_HSL_Lock
#define gasnet_hsl_unlock gex_HSL_Unlock
#define gasnet_hsl_trylock gex_HSL_Trylock
// Handlers never interrupt a thread.
#define gasnet_hold_interrupts() ((void)0)
#define gasnet_resume_interrupts() ((void)0)

// Put and get. A bulk put's source must stay until it completes; another's may be reused on return.

#define gasnet_put(node, to, from, bytes) \
  ((void)gex_RMA_PutBlocking(nabe_world, node, to, from, bytes, 0))
#define gasnet_put_bulk gasnet_put
#define gasnet_put_nb(node, to, from, bytes) \
  gex_RMA_PutNB(nabe_world, node, to, from, bytes, GEX_EVENT_NOW, 0)
#define gasnet_put_nb_bulk(node, to, from, bytes) \
  gex_RMA_PutNB(nabe_world, node, to, from, bytes, GEX_EVENT_DEFER, 0)
#define gasnet_put_nbi(node, to, from, bytes) \
  ((void)gex_RMA_PutNBI(nabe_world, node, to, from, bytes, GEX_EVENT_NOW, 0))
#define gasnet_put_nbi_bulk(node, to, from, bytes) \
  ((void)gex_RMA_PutNBI(nabe_world, node, to, from, bytes, GEX_EVENT_DEFER, 0))

#define gasnet_get(to, node, from, bytes) \
  ((void)gex_RMA_GetBlocking(nabe_world, to, node, from, bytes, 0))
#define gasnet_get_nb(to, node, from, bytes) gex_RMA_GetNB(nabe_world, to, node, from, bytes, 0)
#define gasnet_get_nbi(to, node, from, bytes) \
  ((void)gex_RMA_GetNBI(nabe_world, to, node, from, bytes, 0))
#define gasnet_get_bulk gasnet_get
#define gasnet_get_nb_bulk gasnet_get_nb
#define gasnet_get_nbi_bulk gasnet_get_nbi

#define gasnet_put_val(node, to, value, bytes) \
  ((void)gex_RMA_PutBlockingVal(nabe_world, node, to, value, bytes, 0))
#define gasnet_put_nb_val(node, to, value, bytes) \
  gex_RMA_PutNBVal(nabe_world, node, to, value, bytes, 0)
#define gasnet_put_nbi_val(node, to, value, bytes) \
  ((void)gex_RMA_PutNBIVal(nabe_world, node, to, value, bytes, 0))
#define gasnet_get_val(node, from, bytes) gex_RMA_GetBlockingVal(nabe_world, node, from, bytes, 0)

// The value itself if it could be read at once, else the get that is fetching it.
typedef struct {
  gasnet_register_value_t _value;
  struct nabe_value_get* _pending;
} gasnet_valget_handle_t;

struct nabe_value_get* nabe_start_value_get(gasnet_node_t _node, void* _from, size_t _bytes);
gasnet_register_value_t nabe_finish_value_get(struct nabe_value_get* _get);

NABE_INLINE gasnet_valget_handle_t gasnet_get_nb_val(gasnet_node_t _node, void* _from,
                                                     size_t _bytes) {
  gasnet_valget_handle_t _handle = {0, NULL};
  if (_bytes > sizeof _handle._value ||
      !nabe_try_get(nabe_world, _node, &_handle._value, _from, _bytes)) {
    _handle._pending = nabe_start_value_get(_node, _from, _bytes);
  }
  return _handle;
}
NABE_INLINE gasnet_register_value_t gasnet_wait_syncnb_valget(gasnet_valget_handle_t _handle) {
  return _handle._pending ? nabe_finish_value_get(_handle._pending) : _handle._value;
}

// All three forms are complete on return.
void gasnet_memset(gasnet_node_t _node, void* _to, int _value, size_t _bytes);
#define gasnet_memset_nbi gasnet_memset
#define gasnet_memset_nb(node, to, value, bytes) \
  (gasnet_memset(node, to, value, bytes), GASNET_INVALID_HANDLE)

// Non-contiguous put and get: gasnet_putv_bulk, gasnet_geti_nb_bulk, gasnet_puts_nbi_bulk and so
// on.

#define NABE_G1_PIECES(list) ((const gex_Memvec_t*)(const void*)(list))
#define NABE_G1_STRIDED(to, from)                                                         \
  to, (const ptrdiff_t*)to##_strides, from, (const ptrdiff_t*)from##_strides, _counts[0], \
      _counts + 1, _levels
#define NABE_G1_DEFINE_VIS_WAY(name, suffix, IS_PUT, MODE, Result, finish, BEFORE, BETWEEN)        \
  NABE_INLINE Result gasnet_##name##v##suffix(                                                     \
      BEFORE() size_t _to_count, gasnet_memvec_t const _to[], BETWEEN() size_t _from_count,        \
      gasnet_memvec_t const _from[]) {                                                             \
    finish nabe_vis_vector(IS_PUT, MODE, 0, nabe_world, _node, _to_count, NABE_G1_PIECES(_to),     \
                           _from_count, NABE_G1_PIECES(_from));                                    \
  }                                                                                                \
  NABE_INLINE Result gasnet_##name##i##suffix(BEFORE() NABE_Indexed_TO,                            \
                                              BETWEEN() NABE_Indexed_FROM) {                       \
    finish nabe_vis_indexed(IS_PUT, MODE, 0, nabe_world, _node, NABE_Indexed_PASS);                \
  }                                                                                                \
  NABE_INLINE Result gasnet_##name##s##suffix(BEFORE() void* _to, const size_t _to_strides[],      \
                                              BETWEEN() void* _from, const size_t _from_strides[], \
                                              const size_t _counts[], size_t _levels) {            \
    finish nabe_vis_strided(IS_PUT, MODE, 0, nabe_world, _node, NABE_G1_STRIDED(_to, _from));      \
  }
#define NABE_G1_NODE() gasnet_node_t _node,
#define NABE_G1_NOTHING()
#define NABE_G1_DEFINE_VIS(suffix, MODE, Result, finish)                                      \
  NABE_G1_DEFINE_VIS_WAY(put, suffix, 1, MODE, Result, finish, NABE_G1_NODE, NABE_G1_NOTHING) \
  NABE_G1_DEFINE_VIS_WAY(get, suffix, 0, MODE, Result, finish, NABE_G1_NOTHING, NABE_G1_NODE)
NABE_G1_DEFINE_VIS(_bulk, NABE_BLOCKING, void, (void))
NABE_G1_DEFINE_VIS(_nbi_bulk, NABE_NBI, void, (void))
NABE_G1_DEFINE_VIS(_nb_bulk, NABE_NB, gasnet_handle_t, return)

// Waiting. Unlike a GASNet-EX test, a try polls.

#define gasnet_wait_syncnb gex_Event_Wait
#define gasnet_wait_syncnb_some(handles, count) gex_Event_WaitSome(handles, count, 0)
#define gasnet_wait_syncnb_all(handles, count) gex_Event_WaitAll(handles, count, 0)
#define gasnet_try_syncnb_nopoll gex_Event_Test
#define gasnet_try_syncnb_some_nopoll(handles, count) gex_Event_TestSome(handles, count, 0)
#define gasnet_try_syncnb_all_nopoll(handles, count) gex_Event_TestAll(handles, count, 0)
#define gasnet_try_syncnb(handle) (gasnet_AMPoll(), gex_Event_Test(handle))
#define gasnet_try_syncnb_some(handles, count) \
  (gasnet_AMPoll(), gex_Event_TestSome(handles, count, 0))
#define gasnet_try_syncnb_all(handles, count) \
  (gasnet_AMPoll(), gex_Event_TestAll(handles, count, 0))

#define gasnet_wait_syncnbi_gets() gex_NBI_Wait(GEX_EC_GET, 0)
#define gasnet_wait_syncnbi_puts() gex_NBI_Wait(GEX_EC_PUT, 0)
#define gasnet_wait_syncnbi_all() gex_NBI_Wait(GEX_EC_ALL, 0)
#define gasnet_try_syncnbi_gets() (gasnet_AMPoll(), gex_NBI_Test(GEX_EC_GET, 0))
#define gasnet_try_syncnbi_puts() (gasnet_AMPoll(), gex_NBI_Test(GEX_EC_PUT, 0))
#define gasnet_try_syncnbi_all() (gasnet_AMPoll(), gex_NBI_Test(GEX_EC_ALL, 0))
#define gasnet_begin_nbi_accessregion() gex_NBI_BeginAccessRegion(0)
#define gasnet_end_nbi_accessregion() gex_NBI_EndAccessRegion(0)

NABE_END_API
#endif
