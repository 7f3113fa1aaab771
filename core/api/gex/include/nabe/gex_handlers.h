// The receiving side of active messages: handlers, their tokens, and the locks that they may take.
#ifndef NABE_GEX_HANDLERS_H_
#define NABE_GEX_HANDLERS_H_

#include "gex_base.h"

NABE_BEGIN_API

typedef struct nabe_token* gex_Token_t;
typedef uint8_t gex_AM_Index_t;
typedef int32_t gex_AM_Arg_t;

// C programs put handlers of any signature in their tables without a cast. In C23 no pointer to a
// function allows that, but the GNU dialect, which compilers use by default, lets void* do so.
#if !defined(__cplusplus) && __STDC_VERSION__ > 201710L && !defined(__STRICT_ANSI__)
typedef void* gex_AM_Fn_t;
#else
#pragma GCC diagnostic push
#ifndef __cplusplus
#pragma GCC diagnostic ignored "-Wstrict-prototypes"
#endif
typedef void (*gex_AM_Fn_t)();
#pragma GCC diagnostic pop
#endif

#define GEX_AM_INDEX_BASE 128

typedef struct {
  gex_AM_Index_t gex_index;  // zero asks for the highest that is free
  gex_AM_Fn_t gex_fnptr;
  gex_Flags_t gex_flags;  // messages are checked against these, and against the count
  unsigned int gex_nargs;
  const void* gex_cdata;
  const char* gex_name;
} gex_AM_Entry_t;

int gex_EP_RegisterHandlers(gex_EP_t _ep, gex_AM_Entry_t* _table, size_t _count);

typedef uint32_t gex_TI_t;
#define GEX_TI_SRCRANK ((gex_TI_t)1)
#define GEX_TI_ENTRY ((gex_TI_t)2)
#define GEX_TI_IS_REQ ((gex_TI_t)4)
#define GEX_TI_IS_LONG ((gex_TI_t)8)
#define GEX_TI_EP ((gex_TI_t)16)
#define GEX_TI_ALL ((gex_TI_t)31)

#define GASNET_SUPPORTS_TI_SRCRANK 1
#define GASNET_SUPPORTS_TI_ENTRY 1
#define GASNET_SUPPORTS_TI_IS_REQ 1
#define GASNET_SUPPORTS_TI_IS_LONG 1
#define GASNET_SUPPORTS_TI_EP 1

typedef struct {
  gex_Rank_t gex_srcrank;
  gex_EP_t gex_ep;
  const gex_AM_Entry_t* gex_entry;
  int gex_is_req;
  int gex_is_long;
} gex_Token_Info_t;

// Fills in every field, whichever were asked for.
gex_TI_t gex_Token_Info(gex_Token_t _token, gex_Token_Info_t* _info, gex_TI_t _wanted);

typedef struct {
  void* _state[8];
} gex_HSL_t;
#define GEX_HSL_INITIALIZER {{0}}

void gex_HSL_Init(gex_HSL_t* _lock);
void gex_HSL_Destroy(gex_HSL_t* _lock);
void gex_HSL_Lock(gex_HSL_t* _lock);
void gex_HSL_Unlock(gex_HSL_t* _lock);
int gex_HSL_Trylock(gex_HSL_t* _lock);

NABE_END_API
#endif
