// The handles and error codes that all of the GASNet-EX headers share.
// Parameters begin with an underscore, which keeps them clear of a client's macros.
#ifndef NABE_GEX_BASE_H_
#define NABE_GEX_BASE_H_

#include <nabe/abi.h>
#include <stddef.h>
#include <stdint.h>

#include "../gasnet_fwd.h"

#ifdef __cplusplus
#define NABE_BEGIN_API \
  extern "C" {         \
  _Pragma("GCC visibility push(default)")
#define NABE_END_API            \
  _Pragma("GCC visibility pop") \
  }
#else
#define NABE_BEGIN_API _Pragma("GCC visibility push(default)")
#define NABE_END_API _Pragma("GCC visibility pop")
#endif

#define GASNET_OK 0
#define GASNET_ERR_NOT_INIT 10001
#define GASNET_ERR_RESOURCE 10002
#define GASNET_ERR_BAD_ARG 10003
#define GASNET_ERR_NOT_READY 10004
#define GASNET_ERR_BARRIER_MISMATCH 10005

typedef struct nabe_client* gex_Client_t;
typedef struct nabe_endpoint* gex_EP_t;
typedef struct nabe_segment* gex_Segment_t;
typedef struct nabe_team* gex_TM_t;
typedef struct nabe_memory_kind* gex_MK_t;

#define GEX_CLIENT_INVALID ((gex_Client_t)0)
#define GEX_EP_INVALID ((gex_EP_t)0)
#define GEX_SEGMENT_INVALID ((gex_Segment_t)0)
#define GEX_TM_INVALID ((gex_TM_t)0)
#define GEX_MK_INVALID ((gex_MK_t)0)
#define GEX_MK_HOST ((gex_MK_t)1)

typedef struct {
  void* gex_addr;
  size_t gex_len;
} gex_Memvec_t;

// How a call of any family completes.
enum nabe_mode { NABE_BLOCKING, NABE_NB, NABE_NBI };

// Reports a source as reusable, if the program asked for an event.
NABE_INLINE void nabe_complete_locally(gex_Event_t* _lc) {
  if ((uintptr_t)_lc > (uintptr_t)GEX_EVENT_GROUP) *_lc = GEX_EVENT_INVALID;
}

#endif
