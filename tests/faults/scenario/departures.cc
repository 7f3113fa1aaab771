// A rank leaves while the others go on: some wait for what it can never do, and some only seem to.
#include <array>
#include <atomic>
#include <thread>
#include <vector>

#include "tests/faults/scenario/scenario.h"

namespace scenario {
namespace {

void broadcast_from_the_leaver(size_t size) {
  std::vector<char> data(size);
  gex_Event_Wait(gex_Coll_BroadcastNB(world, 1, data.data(), data.data(), size, 0));
}

void spin_on_a_barrier() {
  gasnet_barrier_notify(0, GASNET_BARRIERFLAG_ANONYMOUS);
  while (gasnet_barrier_try(0, GASNET_BARRIERFLAG_ANONYMOUS) != GASNET_OK) usleep(50);
}

// leaves HOW WHAT_OTHERS_DO
SCENARIO(leaves) {
  join();
  gex_TM_t team = nullptr;
  gex_TM_Split(&team, world, 0, -static_cast<int>(me), nullptr, 0, GEX_FLAG_TM_NO_SCRATCH);
  const OwnSegment own;
  if (me == 1) {
    rest(0.1);
    mark();
    if (is(0, "_exit")) _exit(0);
    if (is(0, "exec")) execlp("true", "true", nullptr);
    if (is(0, "midway")) gex_Coll_BarrierNB(world, 0);
    return;
  }
  if (is(1, "barrier")) barrier(), barrier();
  if (is(1, "try")) spin_on_a_barrier();
  if (is(1, "broadcast")) broadcast_from_the_leaver(8);
  if (is(1, "large_broadcast")) broadcast_from_the_leaver(kSegment);
  // In these, ranks that compute stand between the waiter and the leaver.
  if (is(1, "lone_barrier") && me == ranks - 1) gex_Event_Wait(gex_Coll_BarrierNB(team, 0));
  while (is(1, "send") && me == 0) gex_AM_RequestShort0(world, 1, kCall, 0);
  while (is(1, "get") && me == 0) gex_RMA_GetBlockingVal(own.pair, 1, own.at(1), 8, 0);
  while (is(1, "notice") && me == 0) {
    gex_VIS_SetPeerCompletionHandler(kPong, nullptr, 0, 0);
    gex_VIS_IndexedPutBlocking(world, 1, 0, nullptr, 0, 0, nullptr, 0, 0);
  }
  if (is(1, "message")) wait_forever();
  compute_forever();
}

// outlives return|atexit: rank 0 leaves, and the others look idle for longer than any patience.
SCENARIO(outlives) {
  join();
  if (is(0, "atexit")) atexit(barrier);
  if (me == 0) return;
  // Nobody waits for this one.
  if (is(0, "return")) gex_Coll_BarrierNB(world, 0);
  const double end = seconds() + 3;
  std::atomic<bool> done = false;
  if (me == 1) GASNET_BLOCKUNTIL(seconds() > end);
  while (me == 2 && seconds() < end) usleep(50), gasnet_AMPoll();
  if (me == 3) {
    const std::jthread timer([&] { rest(3), done = true; });
    GASNET_BLOCKUNTIL(done);
  }
  printf("rank %u finished\n", me);
}

// Nobody needs the ranks that leave early, though their memory is still used and they get mail.
SCENARIO(leaves_harmlessly) {
  join();
  const OwnSegment own;
  *segment_of(me) = *own.at(me) = 'x';
  char word = static_cast<char>(me);
  // The root of this one is long gone by the time that rank 0 arrives.
  if (me != 0) return gex_Event_Wait(gex_Coll_BroadcastNB(world, 1, &word, &word, 1, 0));
  if (!is(0, "late")) gex_Event_Wait(gex_Coll_BroadcastNB(world, 1, &word, &word, 1, 0));
  rest(2.5);
  if (is(0, "late")) gex_Event_Wait(gex_Coll_BroadcastNB(world, 1, &word, &word, 1, 0));
  REQUIRE(word == 1);
  for (const gex_Rank_t rank : {1U, ranks - 1}) {
    REQUIRE(gex_RMA_GetBlockingVal(world, rank, segment_of(rank), 1, 0) == 'x');
    REQUIRE(gex_RMA_GetBlockingVal(own.pair, rank, own.at(rank), 1, 0) == 'x');
    for (int i = 0; i < 8; ++i)
      gex_AM_RequestMedium0(world, rank, kPing, segment_of(me), 5000, GEX_EVENT_NOW, 0);
  }
}

}  // namespace
}  // namespace scenario
