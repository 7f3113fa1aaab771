// Ranks that die, exit, wait or disagree.
#include <dlfcn.h>
#include <sys/resource.h>

#include <atomic>
#include <iostream>
#include <thread>
#include <utility>
#include <vector>

#include "tests/faults/scenario/scenario.h"

namespace scenario {
namespace {

// Ranks block, compute and poll by turns.
[[noreturn]] void carry_on() {
  if (me % 3 == 0) wait_forever();
  if (me % 3 == 2) compute_forever();
  for (;; usleep(100)) gasnet_AMPoll();
}

void die() {
  mark();
  raise(number(1));
}

// NOLINTNEXTLINE(misc-no-recursion)
int overflow(const volatile char* above) {
  const volatile char frame[1024] = {*above};
  return *above ? overflow(frame) + frame[1] : 0;
}

// killed RANK SIGNAL WHEN
SCENARIO(killed) {
  if (is(2, "before_attach")) {
    join_without_segment();
    if (me == static_cast<gex_Rank_t>(number(0))) die();
    gex_Segment_t segment = nullptr;
    gex_Segment_Attach(&segment, world, kSegment);
    return;
  }
  on_call = [](gex_Token_t) { die(); };
  join();
  const bool victim = me == static_cast<gex_Rank_t>(number(0));
  if (!victim) printf("rank %u was here\n", me);
  barrier();
  if (is(2, "at_exit")) {
    if (victim) atexit(die);
  } else if (is(2, "in_collective")) {
    if (me == ranks - 1) compute_forever();
    const gex_Event_t event = gex_Coll_BarrierNB(world, 0);
    if (victim) die();
    gex_Event_Wait(event);
  } else if (is(2, "in_handler")) {
    if (me == 0) gex_AM_RequestShort0(world, number(0), kCall, 0);
    wait_forever();
  } else if (!victim) {
    carry_on();
  } else {
    gex_AM_PrepareRequestMedium(world, 0, nullptr, 4096, 4096, nullptr, 0, 0);
    die();
  }
}

// Rank 1 dies before it joins, while the others wait for it there.
SCENARIO(killed_at_start) {
  const char* rank = getenv("PMIX_RANK") ? getenv("PMIX_RANK") : getenv("NABE_HANDOFF");
  if (atoi(rank) == 1) {
    mark();
    if (is(0, "exit")) exit(0);
    raise(SIGKILL);
  }
  join();
}

SCENARIO(crash) {
  join();
  if (me != 1) carry_on();
  const rlimit small_stack = {1 << 20, 1 << 20};
  setrlimit(RLIMIT_STACK, &small_stack);
  mark();
  const char one = 1;
  if (is(0, "overflow")) overflow(&one);
  if (is(0, "throw")) throw 1;
  for (int i = 0; i < 8; ++i) {
    std::thread([] {
      if (is(0, "misuse")) gex_AM_RequestShort0(world, ranks, kCall, 0);
      raise(SIGSEGV);
    }).detach();
  }
  compute_forever();
}

// The driver picks the victim and the moment. So that the job outlives that, the last rank stays
// in its exit handler until it is told.
SCENARIO(busy) {
  join();
  std::thread other([] {
    for (gex_Rank_t i = 0; i < 300; ++i) ping(i % ranks);
  });
  for (int i = 0; i < 100; ++i) communicate();
  other.join();
  barrier();
  atexit(await_driver);
}

SCENARIO(idle) {
  join();
  if (me == 0) mark();
  carry_on();
}

SCENARIO(stubborn) {
  join();
  for (const int ending : {SIGINT, SIGTERM}) signal(ending, SIG_IGN);
  barrier();
  if (me == 0) mark();
  carry_on();
}

// one_exits HOW STATUS
SCENARIO(one_exits) {
  on_call = [](gex_Token_t) { gasnet_exit(number(1)); };
  std::ios::sync_with_stdio(false);
  join();
  printf("printf from %u\n", me);
  std::cout << "cout from " << me << "\n";
  barrier();
  if (me != 1) carry_on();
  mark();
  if (is(0, "exit")) exit(number(1));
  if (is(0, "handler")) gex_AM_RequestShort0(world, me, kCall, 0);
  for (int i = 0; is(0, "threads") && i < 4; ++i) std::thread(gasnet_exit, number(1)).detach();
  if (is(0, "gasnet_exit")) gasnet_exit(number(1));
  wait_forever();
}

// Polling threads run handlers that use a static object, right up to the exit.
SCENARIO(exit_under_fire) {
  static std::vector<std::atomic<int>> calls(1 << 20);
  on_call = [](gex_Token_t) { ++calls.back(); };
  join();
  for (int i = 0; me != 1 || i < 1000; ++i) {
    gex_AM_RequestShort0(world, 1, kCall, 0);
    if (i % 64 == 0) usleep(1000);
  }
  mark();
  gasnet_exit(7);
}

SCENARIO(slow_exit_handlers) {
  join();
  if (me == 1) gasnet_exit(7);
  atexit([] {
    rest(2);
    printf("rank %u finished\n", me);
  });
  if (me == 0) gasnet_exit(0);
}

SCENARIO(quit_handler) {
  join();
  signal(SIGQUIT, [](int) {
    printf("rank %u heard\n", me);
    gasnet_exit(3);
  });
  barrier();
  if (me == 1) gasnet_exit(7);
  // The signal then finds the thread inside the library, most often with a lock in hand.
  while (is(0, "polling")) gasnet_AMPoll();
  while (is(0, "sending")) ping(me == 0 ? 2 : 0);
  compute_forever();
}

SCENARIO(two_failures) {
  join();
  if (me == 2) exit(5);
  atexit([] { rest(0.7); });
  rest(0.6);
  exit(me == 1 ? 9 : 0);
}

SCENARIO(endless_exit_handler) {
  join();
  if (me == ranks - 1) atexit(compute_forever);
  gasnet_exit(0);
}

// Each waiter prints its share of a core, and how late it woke.
SCENARIO(long_wait) {
  static std::atomic<bool> called;
  on_call = [](gex_Token_t) { called = true; };
  join();
  for (gex_Rank_t rank = 0; rank < ranks; ++rank) ping(rank);
  barrier();
  const double start = seconds();
  const double cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
  auto* released = reinterpret_cast<std::atomic<double>*>(segment_of(me));
  if (me == 0) {
    rest(2);
    const double now = seconds();
    for (gex_Rank_t rank = 1; rank < ranks; ++rank) {
      gex_RMA_PutBlocking(world, rank, segment_of(rank), &now, sizeof now, 0);
    }
    gex_AM_RequestShort0(world, 2, kCall, 0);
  }
  if (me == 1) GASNET_BLOCKUNTIL(*released != 0);
  if (me == 2) GASNET_BLOCKUNTIL(called);
  barrier();
  if (me == 0) return;
  printf("%f %f\n", (seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu) / (seconds() - start),
         seconds() - *released);
}

// The last neighborhood's first rank stops or computes until the driver lets it go on.
SCENARIO(absent) {
  join();
  communicate();
  if (me == ranks - 2) {
    note("absent", getpid());
    if (is(0, "stopped")) raise(SIGSTOP);
    await_driver();
  }
  for (int i = 0; i < 10; ++i) communicate();
}

// Communicates without a break until the driver has acted, and a little longer.
SCENARIO(steady) {
  join();
  static std::atomic<int32_t> told;
  std::thread([] {
    await_driver();
    told = 1;
  }).detach();
  if (me == 0) mark();
  for (int32_t done = 0, rounds = 0; done == 0 || rounds < 20; ++rounds, usleep(1000)) {
    communicate();
    done = told;
    gex_Event_Wait(gex_Coll_ReduceToAllNB(world, &done, &done, GEX_DT_I32, 4, 1, GEX_OP_MIN,
                                          nullptr, nullptr, 0));
  }
}

SCENARIO(disagree) {
  join();
  const bool odd = me == ranks - 1;
  const size_t count = is(0, "large") ? 20000 : 2;
  std::vector<uint64_t> data(2 * count);
  mark();
  if (is(0, "kind") && odd) {
    barrier();
  } else if (is(0, "split") && odd) {
    gex_TM_Split(nullptr, world, 0, 0, nullptr, 0, 0);
  } else if (is(0, "split")) {  // as many bytes as a split gathers
    data.resize(3 * ranks);
    gex_Event_Wait(nabe_all_gather(world, data.data(), data.data(), 24));
  } else if (is(0, "publish") && odd) {
    gex_EP_PublishBoundSegment(world, nullptr, 0, 0);
  } else if (is(0, "publish")) {  // the reduction that a publication starts with
    gex_Event_Wait(gex_Coll_ReduceToAllNB(world, data.data(), data.data(), GEX_DT_U64, 8, 1,
                                          GEX_OP_MAX, nullptr, nullptr, 0));
  } else if (is(0, "named") && odd) {
    gasnet_barrier(0, GASNET_BARRIERFLAG_ANONYMOUS);
  } else if (is(0, "named")) {  // and the one that a named barrier is
    gex_Event_Wait(gex_Coll_ReduceToAllNB(
        world, data.data(), data.data(), GEX_DT_USER, 8, 1, GEX_OP_USER,
        [](const void*, void*, size_t, const void*) {}, nullptr, 0));
  } else if (is(0, "root")) {
    gex_Event_Wait(gex_Coll_BroadcastNB(world, odd ? me : 0, data.data(), data.data(), 8, 0));
  } else {
    const bool longer = odd && (is(0, "size") || is(0, "large"));
    gex_Event_Wait(gex_Coll_ReduceToAllNB(
        world, data.data(), data.data(), GEX_DT_U64, 8, longer ? 2 * count : count,
        odd && is(0, "operation") ? GEX_OP_MAX : GEX_OP_ADD, nullptr, nullptr, 0));
  }
  barrier();
}

// attach MEBIBYTES: exits with 3 if that is refused.
SCENARIO(attach) {
  join_without_segment();
  const size_t size = static_cast<size_t>(number(0)) << 20;
  gex_Segment_t segment = nullptr;
  const int result = gex_Segment_Attach(&segment, world, size);
  if (result == GASNET_ERR_RESOURCE) gasnet_exit(3);
  REQUIRE(result == GASNET_OK);
  memset(segment_of(me), 1, size);
  communicate();
}

// Makes and destroys far more than the driver's limit on the size of files.
SCENARIO(segments_come_and_go) {
  join();
  gex_EP_t further = nullptr;
  gex_EP_Create(&further, client, GEX_EP_CAPABILITY_RMA, 0);
  for (size_t round = 1; round <= 400; ++round) {
    gex_Segment_t segment = nullptr;
    REQUIRE(gex_Segment_Create(&segment, client, nullptr, round << 15, GEX_MK_HOST, 0) ==
            GASNET_OK);
    char* last = static_cast<char*>(gex_Segment_QueryAddr(segment)) + (round << 15) - 1;
    REQUIRE(std::exchange(*last, 1) == 0);
    gex_EP_BindSegment(further, segment, 0);
    if (round % 3 != 0) gex_EP_PublishBoundSegment(world, &further, 1, 0);
    gex_Segment_Destroy(segment, 0);
  }
}

// stale_long SIZE own|library: a Long to a destroyed segment, amid good messages.
SCENARIO(stale_long) {
  join();
  const OwnSegment doomed(is(1, "own"));
  char* there = doomed.at(1);
  barrier();
  if (me == 1) gex_Segment_Destroy(doomed.segment, 0);
  barrier();
  for (int i = 0; me == 0 && i < 100; ++i) {
    if (i == 50)
      gex_AM_RequestLong0(doomed.pair, 1, kPing, segment_of(me), number(0), there, GEX_EVENT_NOW,
                          0);
    gex_AM_RequestShort0(world, 1, kCall, 0);
  }
  wait_forever();
}

// works_on after_exit|plainly: a third of a second's work, however long the job is stopped.
SCENARIO(works_on) {
  join();
  if (me == 0 && is(0, "after_exit")) gasnet_exit(0);
  if (me == 1) mark();
  for (int i = 0; i < 30; ++i) usleep(10000);
  printf("rank %u finished\n", me);
}

SCENARIO(too_many_teams) {
  join();
  for (int teams = 1;; ++teams) {
    gex_TM_t team = nullptr;
    if (me == 0 && teams == 10000) note("teams", teams);
    gex_TM_Split(&team, world, 0, 0, nullptr, 0, GEX_FLAG_TM_NO_SCRATCH);
  }
}

SCENARIO(many_in_flight) {
  join();
  const gex_Rank_t peer = (me + ranks / 2) % ranks;
  auto* there = reinterpret_cast<uint64_t*>(segment_of(peer));
  std::vector<gex_Event_t> events;
  events.reserve(70300);
  for (uint64_t i = 0; i < 70000; ++i) {
    events.push_back(gex_RMA_PutNBVal(world, peer, there + i, i, 8, 0));
  }
  for (int i = 0; i < 300; ++i) events.push_back(gex_Coll_BarrierNB(world, 0));
  gex_Event_WaitAll(events.data(), events.size(), 0);
  barrier();
  for (uint64_t i = 0; i < 70000; ++i) REQUIRE(reinterpret_cast<uint64_t*>(segment_of(me))[i] == i);
}

SCENARIO(many_threads) {
  join();
  static pthread_barrier_t all_in;
  std::vector<std::thread> threads(me == 0 ? 1100 : 0);
  pthread_barrier_init(&all_in, nullptr, threads.size());
  for (std::thread& thread : threads) {
    thread = std::thread([] {
      ping(ranks - 1);
      pthread_barrier_wait(&all_in);
    });
  }
  for (std::thread& thread : threads) thread.join();
  barrier();
}

// with_mpi first|last: when MPI starts. Loading it by name spares the build its headers.
SCENARIO(with_mpi) {
  void* mpi = dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);
  REQUIRE(mpi);
  const auto call = [&](const char* name, auto... values) {
    if (reinterpret_cast<int (*)(decltype(values)...)>(dlsym(mpi, name))(values...) != 0) abort();
  };
  void* everyone = dlsym(mpi, "ompi_mpi_comm_world");
  if (is(0, "last")) join();
  call("MPI_Init", nullptr, nullptr);
  if (is(0, "first")) join();
  int rank = -1;
  call("MPI_Comm_rank", everyone, &rank);
  REQUIRE(rank == static_cast<int>(me));
  communicate();
  call("MPI_Barrier", everyone);
  call("MPI_Finalize");
  communicate();
}

}  // namespace
}  // namespace scenario
