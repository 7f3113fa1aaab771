// Polling, waiting and events. Every wait spins, then yields, then sleeps.
#ifndef NABE_GEX_EVENTS_H_
#define NABE_GEX_EVENTS_H_

#include <nabe/abi_poll.h>

#include "gex_base.h"

NABE_BEGIN_API

int nabe_poll(void);
NABE_INLINE int gasnet_AMPoll(void) { return nabe_try_idle_poll() ? GASNET_OK : nabe_poll(); }

void nabe_pause(nabe_wait_t* _wait);
#define GASNET_BLOCKUNTIL(condition)              \
  do {                                            \
    nabe_wait_t _nabe_wait = {{0, 0, 0, 0}};      \
    while (!(condition)) nabe_pause(&_nabe_wait); \
    __atomic_thread_fence(__ATOMIC_ACQUIRE);      \
  } while (0)

// BLOCK sleeps sooner; the other two are the default.
#define GASNET_WAIT_SPIN 0
#define GASNET_WAIT_BLOCK 1
#define GASNET_WAIT_SPINBLOCK 2
int gasnet_set_waitmode(int _mode);

// Finding a thread's state costs nothing here, so there is nothing to pass on.
typedef void* gasnet_threadinfo_t;
#define GASNET_GET_THREADINFO() ((gasnet_threadinfo_t)0)
#define GASNET_POST_THREADINFO(info) \
  const gasnet_threadinfo_t _nabe_thread __attribute__((__unused__)) = (gasnet_threadinfo_t)(info)
#define GASNET_BEGIN_FUNCTION() GASNET_POST_THREADINFO(0)

int nabe_event_test(gex_Event_t _event);
void nabe_event_wait(gex_Event_t _event);

NABE_INLINE int gex_Event_Test(gex_Event_t _event) {
  return _event ? nabe_event_test(_event) : GASNET_OK;
}
NABE_INLINE void gex_Event_Wait(gex_Event_t _event) {
  if (_event) nabe_event_wait(_event);
}

int gex_Event_TestSome(gex_Event_t* _events, size_t _count, gex_Flags_t _flags);
int gex_Event_TestAll(gex_Event_t* _events, size_t _count, gex_Flags_t _flags);
void gex_Event_WaitSome(gex_Event_t* _events, size_t _count, gex_Flags_t _flags);
void gex_Event_WaitAll(gex_Event_t* _events, size_t _count, gex_Flags_t _flags);

typedef uint32_t gex_EC_t;
#define GEX_EC_GET ((gex_EC_t)2)
#define GEX_EC_PUT ((gex_EC_t)4)
#define GEX_EC_AM ((gex_EC_t)8)
#define GEX_EC_LC ((gex_EC_t)16)
#define GEX_EC_RMW ((gex_EC_t)32)
#define GEX_EC_ALL ((gex_EC_t)0xffffffffU)

gex_Event_t gex_Event_QueryLeaf(gex_Event_t _root, gex_EC_t _category);
int gex_NBI_Test(gex_EC_t _categories, gex_Flags_t _flags);
void gex_NBI_Wait(gex_EC_t _categories, gex_Flags_t _flags);
void gex_NBI_BeginAccessRegion(gex_Flags_t _flags);
gex_Event_t gex_NBI_EndAccessRegion(gex_Flags_t _flags);

NABE_END_API
#endif
