// Uses GASNet as Chapel's runtime does: GASNet-1 calls after an EX start, the largest segment, a
// polling thread beside threads that block, and gasnet_exit while that thread still polls.
#include <gasnet.h>
#include <gasnet_vis.h>
#include <pthread.h>
#include <sched.h>

#include "client.h"

enum { ASK = 128, ANSWER, MAX_RANKS = 16 };

static gasnet_seginfo_t segments[MAX_RANKS];
static uintptr_t hooked_size;
static int answered;

static void on_attach(void* base, uintptr_t size) {
  for (int i = 0; i < 4; i++) ((int*)base)[i] = 10 * (int)gasnet_mynode() + i;
  hooked_size = size;
}

// Memory outside the segment is read by asking its owner for a Long reply.
static void ask(gasnet_token_t token, void* payload, size_t size) {
  int mine = (int)gasnet_mynode();
  CHECK(size == sizeof(void*));
  CHECK(gasnet_AMReplyLong0(token, ANSWER, &mine, sizeof mine, *(void**)payload) == GASNET_OK);
}

static void answer(gasnet_token_t token, void* payload, size_t size) {
  (void)token, (void)payload;
  __atomic_store_n(&answered, (int)size, __ATOMIC_RELEASE);
}

static void* poll_for_ever(void* unused) {
  while (gasnet_AMPoll() == GASNET_OK) sched_yield();
  return unused;
}

int main(int argc, char** argv) {
  gex_Client_t client;
  gex_EP_t endpoint;
  gex_TM_t team;
  gex_Segment_t segment;
  gex_AM_Entry_t table[] = {
      {ASK, (gex_AM_Fn_t)ask, GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_MEDIUM, 0, NULL, "ask"},
      {ANSWER, (gex_AM_Fn_t)answer, GEX_FLAG_AM_REPLY | GEX_FLAG_AM_LONG, 0, NULL, "answer"}};
  gasnet_client_attach_hook = on_attach;
  CHECK(gex_Client_Init(&client, &endpoint, &team, "chapel", &argc, &argv, GEX_FLAG_USES_GASNET1) ==
        GASNET_OK);
  CHECK(gex_Segment_Attach(&segment, team, gasnet_getMaxLocalSegmentSize()) == GASNET_OK);
  CHECK(gex_EP_RegisterHandlers(endpoint, table, 2) == GASNET_OK);
  CHECK(gasnet_nodes() <= MAX_RANKS && GASNETI_MAX_THREADS > 1);
  CHECK(gasnet_getSegmentInfo(segments, gasnet_nodes()) == GASNET_OK);
  CHECK(gasnet_set_waitmode(GASNET_WAIT_BLOCK) == GASNET_OK);
  const gasnet_seginfo_t mine = segments[gasnet_mynode()];
  CHECK(hooked_size == mine.size);

  pthread_t poller;
  CHECK(pthread_create(&poller, NULL, poll_for_ever, NULL) == 0);
  int status;
  gasnet_barrier_notify('b', 0);
  while ((status = gasnet_barrier_try('b', 0)) == GASNET_ERR_NOT_READY) sched_yield();
  CHECK(status == GASNET_OK);

  const int next = (gasnet_mynode() + 1) % gasnet_nodes();
  int* last = (int*)((char*)mine.addr + mine.size) - 1;
  CHECK(gasnet_AMRequestMedium0(next, ASK, &last, sizeof last) == GASNET_OK);
  GASNET_BLOCKUNTIL(__atomic_load_n(&answered, __ATOMIC_ACQUIRE));
  CHECK(*last == next);

  int even[2];
  size_t dense = sizeof(int), sparse = 2 * sizeof(int), counts[] = {sizeof(int), 2};
  gasnet_gets_bulk(even, &dense, next, segments[next].addr, &sparse, counts, 1);
  CHECK(even[0] == 10 * next && even[1] == 10 * next + 2);

  gasnet_handle_t handle = gasnet_get_nb_bulk(even, next, segments[next].addr, sizeof even);
  gasnet_wait_syncnb_some(&handle, 1);
  CHECK(handle == NULL && even[1] == 10 * next + 1);

  report(team);
  fflush(stdout);
  gex_Event_Wait(gex_Coll_BarrierNB(team, 0));
  gasnet_exit(0);
}
