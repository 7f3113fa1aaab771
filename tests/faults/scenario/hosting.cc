// Jobs that the program hosts itself, as a pool of workers would: with no launcher, one after
// another.
#include <nabe/join.h>
#include <nabe/layout.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <nabe/nabe.hpp>
#include <semaphore>
#include <thread>

#include "tests/faults/scenario/scenario.h"

namespace scenario {
namespace {

constexpr unsigned kWorkers = 4;

// An all-gather among forked processes.
struct Meeting {
  static Meeting& create(unsigned size) {
    auto& meeting = *static_cast<Meeting*>(
        mmap(nullptr, sizeof(Meeting), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&meeting.barrier, &shared, size);
    meeting.size = size;
    return meeting;
  }

  int join(unsigned rank) {
    struct Seat {
      Meeting& meeting;
      unsigned rank;
    } seat = {*this, rank};
    const auto all_gather = [](void* context, const void* mine, void* all, size_t bytes) {
      const auto& [meeting, place] = *static_cast<Seat*>(context);
      memcpy(&meeting.table.at(place * bytes), mine, bytes);
      pthread_barrier_wait(&meeting.barrier);
      memcpy(all, meeting.table.data(), meeting.size * bytes);
      pthread_barrier_wait(&meeting.barrier);
      return 0;
    };
    return nabe_join(rank, size, all_gather, &seat);
  }

  pthread_barrier_t barrier;
  unsigned size;
  std::array<char, 4096> table;
};

// Returns in each worker, with its number. The parent prints how each ended.
unsigned start_workers() {
  for (unsigned worker = 0; worker < kWorkers; ++worker) {
    if (fork() == 0) return worker;
  }
  for (int status = 0; wait(&status) > 0;)
    printf("worker ended with %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
  exit(0);
}

// Descriptors, the library's threads, and mappings of its memory.
std::array<size_t, 3> holdings() {
  std::array<size_t, 3> counts = {};
  counts[0] = std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    counts[1] += name.starts_with("nabe-");
  }
  std::ifstream maps("/proc/self/maps");
  for (std::string line; getline(maps, line);) counts[2] += line.find("memfd:nabe") != line.npos;
  return counts;
}

// A thread is listed for a moment after it has been joined.
bool comes_to_hold(const std::array<size_t, 3>& wanted) {
  for (int tries = 0; tries < 3000 && holdings() != wanted; ++tries) usleep(10000);
  return holdings() == wanted;
}

void use_gasnet(std::binary_semaphore& go, std::binary_semaphore& done) {
  join();
  REQUIRE(strcmp(nabe_launcher(), "program") == 0 && nabe_start_up_counts().fences == 3);
  communicate();
  go.release();
  while (!done.try_acquire()) gasnet_AMPoll();
  const OwnSegment own;
  const gex_Rank_t next = (me + 1) % ranks;
  gex_RMA_PutBlockingVal(own.pair, next, own.at(next), next + 7, 4, 0);
  REQUIRE(gex_RMA_GetBlockingVal(own.pair, next, own.at(next), 4, 0) == next + 7);
  if (getenv("WITH_DEVICES")) visit_device(OwnSegment(false, device_kind()), next);
  gex_TM_t half = nullptr;
  gex_TM_Split(&half, world, static_cast<int>(me % 2), 0, nullptr, 0, GEX_FLAG_TM_NO_SCRATCH);
  gex_Event_Wait(gex_Coll_BarrierNB(half, 0));
  static std::atomic<unsigned> calls;
  calls = 0;
  on_call = [](gex_Token_t) { ++calls; };
  barrier();
  for (int i = 0; i < 100; ++i) gex_AM_RequestShort0(world, next, kCall, 0);
  REQUIRE(nabe_leave() == GASNET_OK);
  REQUIRE(calls == 100);
}

void use_cxx() {
  {
    const nabe::Job job;
    nabe::segment<int>(0)[0].fetch_add(1);
    nabe::quiesce();
    REQUIRE(nabe::segment<int>(0)[0].load() == static_cast<int>(nabe::size()));
  }
  REQUIRE(nabe_leave() == GASNET_OK);
}

// All workers; then two jobs at once, numbered backwards; and a thread that lives through them all.
SCENARIO(joins_and_leaves) {
  Meeting& all = Meeting::create(kWorkers);
  const std::array<Meeting*, 2> halves = {&Meeting::create(2), &Meeting::create(2)};
  const unsigned worker = start_workers();
  std::binary_semaphore go(0);
  std::binary_semaphore done(0);
  constexpr int kRounds = 3;
  std::thread helper([&] {
    for (int job = 0; job < 2 * kRounds; ++job) {
      go.acquire();
      ping((me + 1) % ranks);
      done.release();
    }
  });
  std::array<size_t, 3> at_rest = {};
  for (int round = 0; round < kRounds; ++round) {
    REQUIRE(all.join(worker) == GASNET_OK);
    use_gasnet(go, done);
    REQUIRE(halves[worker % 2]->join(1 - worker / 2) == GASNET_OK);
    use_gasnet(go, done);
    REQUIRE(all.join(kWorkers - 1 - worker) == GASNET_OK);
    use_cxx();
    REQUIRE(all.join(worker) == GASNET_OK && nabe_leave() == GASNET_OK);
    // A provider's library keeps a few descriptors from its first use on.
    if (round == 0) at_rest = {holdings()[0], 0, 0};
    REQUIRE(comes_to_hold(at_rest));
  }
  helper.join();
  exit(worker == 1 ? 5 : 0);
}

// hosted_rank_dies before|after: gex_Client_Init.
SCENARIO(hosted_rank_dies) {
  Meeting& all = Meeting::create(kWorkers);
  REQUIRE(all.join(start_workers()) == GASNET_OK);
  if (is(0, "after")) join();
  if (pthread_barrier_wait(&all.barrier) != 0) raise(SIGKILL);
  if (is(0, "before")) join();
  wait_forever();
}

SCENARIO(join_is_refused) {
  const auto broken = [](void*, const void*, void*, size_t) { return 17; };
  const auto idle = [](void*, const void*, void*, size_t) { return 0; };
  REQUIRE(nabe_leave() == GASNET_ERR_NOT_INIT);
  REQUIRE(nabe_join(2, 2, broken, nullptr) == GASNET_ERR_BAD_ARG);
  REQUIRE(nabe_join(0, 2, nullptr, nullptr) == GASNET_ERR_BAD_ARG);
  REQUIRE(nabe_join(0, 2, broken, nullptr) == GASNET_ERR_RESOURCE);
  REQUIRE(nabe_join(0, 2, idle, nullptr) == GASNET_ERR_RESOURCE);
  REQUIRE(Meeting::create(1).join(0) == GASNET_OK);
  REQUIRE(nabe_join(0, 1, idle, nullptr) == GASNET_ERR_NOT_INIT);
  join();
  communicate();
}

}  // namespace
}  // namespace scenario
