// What goes on while a rank exits: its exit handlers, and its other threads.
#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/faults/scenario/scenario.h"

namespace scenario {
namespace {

// Each operation must be done, or never return.
SCENARIO(operations_during_exit) {
  join();
  const gex_Rank_t peer = (me + ranks / 2) % ranks;
  static gex_AD_t domain = nullptr;
  gex_AD_Create(&domain, world, GEX_DT_U64, GEX_OP_GET, 0);
  *reinterpret_cast<uint64_t*>(segment_of(me)) = 42;
  barrier();
  for (int i = 0; i < 4; ++i) {
    std::thread([peer, i, word = segment_of(peer)] {
      for (;; usleep(50)) {
        uint64_t value = 0;
        if (i % 2 == 0) gex_RMA_GetBlocking(world, &value, peer, word, sizeof value, 0);
        if (i % 2 != 0)
          gex_Event_Wait(gex_AD_OpNB_U64(domain, &value, peer, word, GEX_OP_GET, 0, 0, 0));
        if (value != 42) dprintf(STDOUT_FILENO, "wrong\n");
      }
    }).detach();
  }
  rest(0.05);
  barrier();
  gasnet_exit(0);
}

// The library serves gets in an exit handler, between the program's allocations.
SCENARIO(serves_in_an_exit_handler) {
  constexpr size_t kSize = 4000;
  join();
  static const OwnSegment own;
  memset(own.at(me), 'S', kSize);
  static const auto fetch = [] {
    std::array<char, kSize> copy = {};
    barrier();
    for (int i = 0; i < 100; ++i)
      gex_RMA_GetBlocking(own.pair, copy.data(), me ^ 1, own.at(me ^ 1), kSize, 0);
    barrier();
    REQUIRE(copy.front() == 'S' && copy.back() == 'S');
  };
  atexit([] {
    const std::vector<std::string> mine(16, std::string(kSize, 'P'));
    fetch();
    for (const std::string& each : mine) REQUIRE(each == std::string(kSize, 'P'));
    printf("rank %u finished\n", me);
  });
  fetch();
}

// All call gasnet_exit, and one's exit handler keeps the others' waiting for longer than the grace.
SCENARIO(exit_handlers_wait) {
  join();
  atexit([] {
    const double end = seconds() + 2.5;
    if (me == 1) GASNET_BLOCKUNTIL(seconds() > end);
    barrier();
    printf("rank %u finished\n", me);
  });
  gasnet_exit(0);
}

SCENARIO(exit_handler_waits_in_vain) {
  join();
  if (me != 1) compute_forever();
  atexit(barrier);
  mark();
  gasnet_exit(7);
}

// threads_at_exit USES: a thread still uses a static object when gasnet_exit destroys it.
SCENARIO(threads_at_exit) {
  join();
  atexit([] { rest(0.2); });
  if (is(0, "thread")) {
    static const std::thread worker(compute_forever);
  } else if (is(0, "condition")) {
    static std::mutex mutex;
    static std::condition_variable work;
    std::thread([] {
      for (std::unique_lock lock(mutex);;) work.wait(lock);
    }).detach();
  } else {
    static struct Table {
      ~Table() { row = nullptr; }
      std::atomic<volatile int*> row = new int;
    } table;
    std::thread([] {
      for (;; usleep(100)) *table.row = 1;
    }).detach();
  }
  rest(0.2);
  printf("rank %u finished\n", me);
  barrier();
  mark();
  gasnet_exit(0);
}

// A polling thread is in a long handler when main returns.
SCENARIO(returns_under_a_handler) {
  static std::atomic<int> running;
  on_call = [](gex_Token_t) {
    running = 1;
    rest(2);
    running = 2;
  };
  join();
  if (me == 0) rest(0.5), gex_AM_RequestShort0(world, 1, kCall, 0);
  if (me != 1) return;
  atexit([] { REQUIRE(running == 2); });
  while (running == 0) usleep(1000);
}

}  // namespace
}  // namespace scenario
