// What a program chooses as it starts, which the testing kit has already chosen for its cases:
// polling threads that it starts itself, and its own memory as its first segment.
#include <gasnetex.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;

constexpr gex_AM_Index_t kArrived = GEX_AM_INDEX_BASE;
constexpr size_t kSegmentBytes = 1 << 20;

std::atomic<unsigned> arrivals;
const std::thread::id kMainThread = std::this_thread::get_id();
std::atomic<bool> poller_started;

void require(bool condition, const char* expectation) {
  if (condition) return;
  std::fprintf(stderr, "rank %u expected that %s\n", gex_System_QueryJobRank(), expectation);
  gasnet_exit(1);
}

void on_arrival(gex_Token_t /*token*/, void* data, size_t size, gex_AM_Arg_t fill) {
  const auto* bytes = static_cast<const char*>(data);
  require(size_t(std::count(bytes, bytes + size, fill)) == size, "a Long is whole");
  require(poller_started || std::this_thread::get_id() == kMainThread,
          "no polling thread runs before the program starts it");
  ++arrivals;
}

}  // namespace

int main(int argc, char** argv) {
  gex_Client_t client = nullptr;
  gex_EP_t ep = nullptr;
  gex_TM_t world = nullptr;
  gex_Client_Init(&client, &ep, &world, "start_up", &argc, &argv, GEX_FLAG_DEFER_THREADS);
  const auto barrier = [&] { gex_Event_Wait(gex_Coll_BarrierNB(world, 0)); };
  gex_AM_Entry_t entry = {kArrived,
                          reinterpret_cast<gex_AM_Fn_t>(on_arrival),
                          GEX_FLAG_AM_LONG | GEX_FLAG_AM_REQUEST,
                          1,
                          nullptr,
                          nullptr};
  require(gex_EP_RegisterHandlers(ep, &entry, 1) == GASNET_OK, "a handler registers");

  static std::vector<char> memory(kSegmentBytes);
  gex_Segment_t segment = nullptr;
  require(gex_Segment_Create(&segment, client, memory.data(), memory.size(), GEX_MK_HOST, 0) == 0 &&
              gex_EP_BindSegment(ep, segment, 0) == 0 &&
              gex_EP_PublishBoundSegment(world, &ep, 1, 0) == 0,
          "its own memory becomes its segment");

  const gex_Rank_t next = (gex_TM_QueryRank(world) + 1) % gex_TM_QuerySize(world);
  void* theirs = nullptr;
  gex_Segment_QueryBound(world, next, &theirs, nullptr, nullptr);
  const auto send = [&](size_t size, char fill) {
    gex_AM_RequestLong1(world, next, kArrived, std::vector(size, fill).data(), size, theirs,
                        GEX_EVENT_NOW, 0, fill);
  };
  unsigned sent = 0;
  for (const size_t size : {size_t{0}, size_t{9}, size_t{65416}, kSegmentBytes}) {
    send(size, static_cast<char>(++sent));
    GASNET_BLOCKUNTIL(arrivals == sent);
    barrier();
  }

  // This waits for the thread, unless it arrives while its target is still in a call.
  send(0, 0);
  std::this_thread::sleep_for(50ms);

  unsigned count = 0;
  const gex_ProgressThreadInfo_t* threads = nullptr;
  require(gex_System_QueryProgressThreads(client, &count, &threads, 0) == GASNET_OK && count == 1,
          "NABE_POLLING_THREADS=1 offers one thread");
  poller_started = true;
  pthread_t thread;
  pthread_create(&thread, nullptr, threads[0].gex_progress_fn, threads[0].gex_progress_arg);
  while (arrivals == sent) std::this_thread::sleep_for(1ms);
  barrier();
  send(100, 'x');
  while (arrivals != sent + 2) std::this_thread::sleep_for(1ms);
  barrier();
  return 0;
}
