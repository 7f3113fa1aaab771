#include "tests/faults/scenario/scenario.h"

#include <fcntl.h>

#include <array>
#include <atomic>
#include <string>

namespace scenario {
namespace {

const Entry* entries = nullptr;
uint64_t rounds = 0;  // of communicate(), in this job

void on_ping(gex_Token_t token, void* bytes, size_t size) {
  gex_AM_ReplyMedium0(token, kPong, bytes, size, GEX_EVENT_NOW, 0);
}

void on_pong(gex_Token_t /*token*/, void* bytes, size_t size) {
  if (size == sizeof(void*)) **static_cast<std::atomic<bool>**>(bytes) = true;
}

void on_call_message(gex_Token_t token) {
  if (on_call) on_call(token);
}

const char* notes_file() {
  const char* path = getenv("SCENARIO_NOTES");
  return path ? path : "/dev/null";
}

}  // namespace

Entry::Entry(const char* its_name, void (*body)(), const char* its_message, bool is_across)
    : name(its_name), run(body), message(its_message), across(is_across), next(entries) {
  entries = this;
}

void unmet(const char* condition, const char* file, int line) {
  gasnett_fatalerror("failed at %s:%d: %s", file, line, condition);
}

void join_without_segment() {
  gex_Client_Init(&client, &endpoint, &world, "SCENARIO", nullptr, nullptr, 0);
  me = gex_TM_QueryRank(world);
  rounds = 0;
  ranks = gex_TM_QuerySize(world);
  note("pid", getpid());
  note(gasnett_gethostname(), getpid());
  std::array<gex_AM_Entry_t, 3> table = {{
      {kPing, reinterpret_cast<gex_AM_Fn_t>(on_ping), GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_MEDLONG, 0,
       nullptr, "ping"},
      {kPong, reinterpret_cast<gex_AM_Fn_t>(on_pong), GEX_FLAG_AM_REPLY | GEX_FLAG_AM_MEDIUM, 0,
       nullptr, "pong"},
      {kCall, reinterpret_cast<gex_AM_Fn_t>(on_call_message),
       GEX_FLAG_AM_REQREP | GEX_FLAG_AM_SHORT, 0, nullptr, "call"},
  }};
  REQUIRE(gex_EP_RegisterHandlers(endpoint, table.data(), table.size()) == GASNET_OK);
}

void join() {
  join_without_segment();
  gex_Segment_t segment = nullptr;
  REQUIRE(gex_Segment_Attach(&segment, world, kSegment) == GASNET_OK);
  barrier();
}

char* segment_of(gex_Rank_t rank) {
  void* base = nullptr;
  gex_Segment_QueryBound(world, rank, &base, nullptr, nullptr);
  return static_cast<char*>(base);
}

OwnSegment::OwnSegment(bool in_own_memory, gex_MK_t kind) {
  static std::array<char, kSegment> memory;
  gex_EP_Create(&further, client, GEX_EP_CAPABILITY_RMA | GEX_EP_CAPABILITY_AM, 0);
  gex_Segment_Create(&segment, client, in_own_memory ? memory.data() : nullptr, kSegment, kind, 0);
  gex_EP_BindSegment(further, segment, 0);
  gex_EP_PublishBoundSegment(world, &further, 1, 0);
  pair = gex_TM_Pair(endpoint, gex_EP_QueryIndex(further));
}

char* OwnSegment::at(gex_Rank_t rank) const {
  void* base = nullptr;
  gex_Segment_QueryBound(pair, rank, &base, nullptr, nullptr);
  return static_cast<char*>(base);
}

void barrier() { gex_Event_Wait(gex_Coll_BarrierNB(world, 0)); }

void ping(gex_Rank_t rank) {
  std::atomic<bool> answered = false;
  const std::atomic<bool>* flag = &answered;
  gex_AM_RequestMedium0(world, rank, kPing, &flag, sizeof(void*), GEX_EVENT_NOW, 0);
  GASNET_BLOCKUNTIL(answered);
}

void communicate() {
  const uint64_t round = ++rounds;
  const gex_Rank_t peer = (me + round) % ranks;
  ping(peer);
  std::array<uint64_t, 1000> out;
  std::array<uint64_t, 1000> in;
  for (size_t i = 0; i < out.size(); ++i) out[i] = round * i + me;
  gex_RMA_PutBlocking(world, peer, segment_of(peer), out.data(), sizeof out, 0);
  gex_RMA_GetBlocking(world, in.data(), peer, segment_of(peer), sizeof in, 0);
  REQUIRE(in == out);
  gex_Event_Wait(gex_Coll_ReduceToAllNB(world, in.data(), out.data(), GEX_DT_U64, 8, out.size(),
                                        GEX_OP_MAX, nullptr, nullptr, 0));
  REQUIRE(in.back() == out.back() - me + ranks - 1);
}

// It leaves most of the CPU to the tests that run beside it.
void compute_forever() {
  for (;;) usleep(1000);
}

void wait_forever() {
  for (;;) GASNET_BLOCKUNTIL(false);
}

void note(const char* key, long long value) {
  const int file = open(notes_file(), O_WRONLY | O_APPEND | O_CLOEXEC);
  dprintf(file, "%s %lld\n", key, value);
  close(file);
}

void mark() { note("mark", static_cast<long long>(seconds() * 1e9)); }

void await_driver() {
  while (access((std::string(notes_file()) + ".go").c_str(), F_OK) != 0) usleep(10000);
}

double seconds(clockid_t clock) {
  timespec time = {};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

void rest(double duration) {
  for (const double end = seconds() + duration; seconds() < end;) usleep(10000);
}

}  // namespace scenario

int main(int argc, char** argv) {
  using namespace scenario;
  arguments = argv + 2;
  const char* wanted = argc > 1 ? argv[1] : "";
  for (const Entry* entry = entries; entry; entry = entry->next) {
    if (strcmp(entry->name, wanted) != 0) continue;
    entry->run();
    return 0;
  }
  for (const Entry* entry = entries; entry; entry = entry->next) {
    if (entry->message) printf("%s %d %s\n", entry->name, entry->across, entry->message);
  }
  fprintf(stderr, "there is no scenario \"%s\"; standard output lists the misuses\n", wanted);
  return 2;
}
