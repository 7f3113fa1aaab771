// Joining a job without a launcher: any processes that can run an all-gather may become one, leave
// it, and later join another. docs/joining.md is the manual.
#ifndef NABE_JOIN_H_
#define NABE_JOIN_H_

#include <nabe/gex_base.h>

NABE_BEGIN_API

// Collective. Puts `size` bytes from each rank's `mine` into every rank's `all`, in rank order.
// Returns zero on success.
typedef int (*nabe_all_gather_fn_t)(void* context, const void* mine, void* all, size_t size);

// Collective. Makes this process rank `rank` of `ranks`. The program then starts as under any
// launcher, with gex_Client_Init, gasnet_init or a nabe::Job. `all_gather` is called a few times,
// on this thread, and never after the return.
// Returns GASNET_OK; or else says why not on standard error, and the process is in no job.
int nabe_join(gex_Rank_t rank, gex_Rank_t ranks, nabe_all_gather_fn_t all_gather, void* context);

// Collective, after nabe_join. Handles every message still in flight, and then frees the job's
// segments, teams, handlers, threads and descriptors. The program must have waited for its events,
// and no other thread of its own may be in the library. Returns GASNET_OK, or GASNET_ERR_NOT_INIT
// if nabe_join did not make the job.
int nabe_leave(void);

NABE_END_API
#endif
