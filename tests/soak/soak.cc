// soak SECONDS THREADS: rounds of random, checksummed traffic from several threads a rank, every
// fourth ending in a flood of one rank. Any wrong byte, lost message, starved sender or growth in
// memory ends the job with a message.
#include <gasnet_coll.h>
#include <gasnet_ratomic.h>
#include <gasnet_vis.h>
#include <gasnetex.h>
#include <malloc.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

namespace {

constexpr size_t kArea = 96 << 10;  // more than a Medium or a packet holds
constexpr unsigned kMostThreads = 16;
constexpr int kStepsInRound = 120;
constexpr int kRoundsPerFlood = 4;
constexpr int kFloodQuota = 20;
constexpr double kStarvedSeconds = 120;

enum Handler : gex_AM_Index_t { kRequest = GEX_AM_INDEX_BASE, kReply, kFlood, kEnough };
enum Answer { kNoAnswer, kShortAnswer, kEcho, kLongEcho };
// Each thread of each rank has these in every segment.
enum Area { kForRma, kForRequests, kForReplies, kAreas };

gex_TM_t world;
gex_AD_t domain;
gex_Rank_t me;
gex_Rank_t ranks;
unsigned threads;
std::vector<char*> segments;  // each starts with the word that atomics add to

std::atomic<uint64_t> sent, sent_sum, handled, handled_sum, added;
std::atomic<uint64_t> quotas_met;
struct Mailbox {
  std::atomic<uint64_t> answers;
  std::atomic<int> last_flood_ended = -1;
};
std::array<Mailbox, kMostThreads> mailboxes;

void require(bool condition, const char* what) {
  if (!condition) gasnett_fatalerror("soak: %s", what);
}

double seconds() { return static_cast<double>(gasnett_gettimeofday_us()) / 1e6; }

struct Random {
  uint32_t next() {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 32;
  }
  uint32_t below(size_t limit) { return next() % limit; }
  // Every order of magnitude is about as likely.
  size_t size(size_t most) { return below((most >> below(15)) + 1); }

  uint64_t state;
};

char byte_at(uint32_t seed, size_t index) {
  return static_cast<char>((seed + index) * 2654435761U >> 13);
}

void fill(char* bytes, size_t size, uint32_t seed) {
  for (size_t i = 0; i < size; ++i) bytes[i] = byte_at(seed, i);
}

bool matches(const void* bytes, size_t size, uint32_t seed) {
  char difference = 0;
  for (size_t i = 0; i < size; ++i) {
    difference |= static_cast<const char*>(bytes)[i] ^ byte_at(seed, i);
  }
  return difference == 0;
}

char* area(gex_Rank_t owner, gex_Rank_t user, unsigned thread, Area which) {
  return segments[owner] + kArea * (1 + (user * threads + thread) * kAreas + which);
}

void count(std::atomic<uint64_t>& messages, std::atomic<uint64_t>& sum, uint32_t seed) {
  sum += seed;
  ++messages;
}

void on_request(gex_Token_t token, void* bytes, size_t size, int seed, int expected_size,
                int thread, int answer) {
  require(size == static_cast<size_t>(expected_size) && matches(bytes, size, seed),
          "a request's payload is wrong");
  if (seed % 199 == 0) usleep(300);
  if (answer != kNoAnswer) count(sent, sent_sum, seed);
  if (answer == kLongEcho) {
    gex_Token_Info_t info;
    gex_Token_Info(token, &info, GEX_TI_SRCRANK);
    gex_AM_ReplyLong(token, kReply, bytes, size, area(info.gex_srcrank, 0, thread, kForReplies),
                     GEX_EVENT_NOW, 0, seed, size, thread);
  } else if (answer != kNoAnswer) {
    if (answer == kShortAnswer) size = 0;
    gex_AM_ReplyMedium(token, kReply, bytes, size, GEX_EVENT_NOW, 0, seed, size, thread);
  }
  count(handled, handled_sum, seed);
}

void on_reply(gex_Token_t /*token*/, void* bytes, size_t size, int seed, int expected_size,
              int thread) {
  require(size == static_cast<size_t>(expected_size) && matches(bytes, size, seed),
          "a reply's payload is wrong");
  if (seed % 211 == 0) usleep(300);
  count(handled, handled_sum, seed);
  ++mailboxes[thread].answers;
}

// A flood ends only when its slowest sender has met the quota, so starvation would prolong it.
void on_flood(gex_Token_t token, int round, int number, int thread) {
  if (number == kFloodQuota) ++quotas_met;
  if (quotas_met >= uint64_t{round / kRoundsPerFlood / ranks + 1} * ranks * threads) {
    count(sent, sent_sum, round);
    gex_AM_ReplyShort(token, kEnough, 0, round, thread);
  }
  count(handled, handled_sum, number);
}

void on_enough(gex_Token_t /*token*/, int round, int thread) {
  mailboxes[thread].last_flood_ended = round;
  count(handled, handled_sum, round);
}

class Worker {
 public:
  Worker(unsigned thread, gex_TM_t team, int round)
      : thread_(thread),
        team_(team),
        round_(round),
        mine_{uint64_t{me} << 40 | uint64_t{thread} << 32 | round},
        common_{uint64_t{thread} << 32 | round},
        answers_due_(mailboxes[thread].answers) {}

  void run() {
    for (int step = 1; step <= kStepsInRound; ++step) {
      peer_ = mine_.below(ranks);
      seed_ = mine_.next();
      switch (mine_.below(8)) {
        case 0: send_long(); break;
        case 1: put_and_get(); break;
        case 2: put_strided(); break;
        case 3: add(); break;
        case 4: send_negotiated(); break;
        default: send_medium();
      }
      if (step % 40 == 0) run_collectives();
    }
    await_answers();
    if (round_ % kRoundsPerFlood == 0) flood();
  }

 private:
  size_t prepare(size_t most) {
    const size_t size = mine_.size(most);
    fill(out_.data(), size, seed_);
    return size;
  }

  void note_request(Answer answer) {
    count(sent, sent_sum, seed_);
    if (answer != kNoAnswer) ++answers_due_;
  }

  void await_answers() const { GASNET_BLOCKUNTIL(mailboxes[thread_].answers == answers_due_); }

  void send_medium() {
    const size_t size = prepare(gex_AM_LUBRequestMedium());
    const auto answer = static_cast<Answer>(mine_.below(kLongEcho));
    const gex_Flags_t flags = mine_.below(4) == 0 ? GEX_FLAG_IMMEDIATE : 0;
    if (gex_AM_RequestMedium(world, peer_, kRequest, out_.data(), size, GEX_EVENT_NOW, flags, seed_,
                             size, thread_, answer) == 0) {
      note_request(answer);
    }
  }

  void send_negotiated() {
    const size_t size = mine_.size(gex_AM_LUBRequestMedium());
    gex_AM_SrcDesc_t draft =
        gex_AM_PrepareRequestMedium(world, peer_, nullptr, size, size, nullptr, 0, 4);
    fill(static_cast<char*>(gex_AM_SrcDescAddr(draft)), size, seed_);
    gex_AM_CommitRequestMedium(draft, kRequest, size, seed_, size, thread_, kEcho);
    note_request(kEcho);
  }

  void send_long() {
    const size_t size = prepare(kArea);
    gex_AM_RequestLong(world, peer_, kRequest, out_.data(), size,
                       area(peer_, me, thread_, kForRequests), GEX_EVENT_NOW, 0, seed_, size,
                       thread_, kLongEcho);
    note_request(kLongEcho);
    await_answers();
  }

  void put_and_get() {
    const size_t size = prepare(kArea);
    char* there = area(peer_, me, thread_, kForRma);
    const size_t half = size / 2;
    gex_RMA_PutNBI(world, peer_, there, out_.data(), half, GEX_EVENT_DEFER, 0);
    gex_Event_Wait(
        gex_RMA_PutNB(world, peer_, there + half, &out_[half], size - half, GEX_EVENT_NOW, 0));
    gex_NBI_Wait(GEX_EC_PUT, 0);
    gex_RMA_GetBlocking(world, in_.data(), peer_, there, size, 0);
    require(matches(in_.data(), size, seed_), "a get did not return what was put");
  }

  void put_strided() {
    constexpr ptrdiff_t kPacked = 8;
    constexpr ptrdiff_t kSpread = 24;
    const size_t pieces = prepare(kArea / 3) / kPacked;
    char* there = area(peer_, me, thread_, kForRma);
    gex_VIS_StridedPutBlocking(world, peer_, there, &kSpread, out_.data(), &kPacked, kPacked,
                               &pieces, 1, 0);
    gex_VIS_StridedGetBlocking(world, in_.data(), &kPacked, peer_, there, &kSpread, kPacked,
                               &pieces, 1, 0);
    require(matches(in_.data(), pieces * kPacked, seed_), "a strided get is wrong");
  }

  void add() {
    std::array<uint64_t, 2> old = {};
    for (uint64_t& result : old) {
      gex_Event_Wait(
          gex_AD_OpNB_U64(domain, &result, peer_, segments[peer_], GEX_OP_FADD, seed_, 0, 0));
    }
    require(old[1] - old[0] >= seed_, "an atomic addition was lost");
    added += uint64_t{2} * seed_;
  }

  // Three at once, on this thread's own team.
  void run_collectives() {
    const gex_Rank_t root = common_.below(ranks);
    const uint32_t seed = common_.next();
    const size_t size = 1 + common_.size(kArea - 1);
    if (me == root) fill(out_.data(), size, seed);
    std::vector<uint64_t> sums(1 + common_.size(4096));
    for (size_t i = 0; i < sums.size(); ++i) sums[i] = (seed + i) * (me + 1);
    std::array events = {
        gex_Coll_BroadcastNB(team_, root, in_.data(), out_.data(), size, 0),
        gex_Coll_ReduceToAllNB(team_, sums.data(), sums.data(), GEX_DT_U64, sizeof(uint64_t),
                               sums.size(), GEX_OP_ADD, nullptr, nullptr, 0),
        gex_Coll_BarrierNB(team_, 0)};
    gex_Event_WaitAll(events.data(), events.size(), 0);
    require(matches(in_.data(), size, seed), "a broadcast is wrong");
    for (size_t i = 0; i < sums.size(); ++i) {
      require(sums[i] == (seed + i) * ranks * (ranks + 1) / 2, "a reduction is wrong");
    }
  }

  void flood() const {
    gex_Event_Wait(gex_Coll_BarrierNB(team_, 0));
    const double start = seconds();
    for (int number = 0; mailboxes[thread_].last_flood_ended != round_; ++number) {
      count(sent, sent_sum, number);
      gex_AM_RequestShort(world, round_ / kRoundsPerFlood % ranks, kFlood, 0, round_, number,
                          thread_);
      if (number % 16 == 0) gasnet_AMPoll();
      require(number % 1024 != 0 || seconds() - start < kStarvedSeconds, "a sender is starved");
    }
  }

  unsigned thread_;
  gex_TM_t team_;
  int round_;
  Random mine_;
  Random common_;  // the same on every member of the team
  uint64_t answers_due_;
  gex_Rank_t peer_ = 0;
  uint32_t seed_ = 0;
  std::vector<char> out_ = std::vector<char>(kArea);
  std::vector<char> in_ = std::vector<char>(kArea);
};

template <size_t kCount>
std::array<uint64_t, kCount> reduce(gex_OP_t op, std::array<uint64_t, kCount> values) {
  gex_Event_Wait(gex_Coll_ReduceToAllNB(world, values.data(), values.data(), GEX_DT_U64,
                                        sizeof(uint64_t), kCount, op, nullptr, nullptr, 0));
  return values;
}

// Waits until nothing is in flight, and returns the number of messages so far.
uint64_t audit() {
  const double start = seconds();
  for (std::array<uint64_t, 6> last = {};; gasnet_AMPoll()) {
    const uint64_t word = __atomic_load_n(reinterpret_cast<uint64_t*>(segments[me]), 0);
    const auto totals = reduce<6>(GEX_OP_ADD, {sent, handled, sent_sum, handled_sum, added, word});
    if (totals == last && totals[0] == totals[1]) {
      require(totals[2] == totals[3], "the checksums of sent and handled messages differ");
      require(totals[4] == totals[5], "the atomic counters do not add up");
      return totals[0];
    }
    require(seconds() - start < kStarvedSeconds, "a message was lost or doubled");
    last = totals;
  }
}

// The job's largest heap in use and resident set, in KiB.
std::array<uint64_t, 2> memory() {
  uint64_t pages = 0;
  FILE* file = fopen("/proc/self/statm", "r");
  require(file && fscanf(file, "%*s %" SCNu64, &pages) == 1, "cannot read /proc/self/statm");
  fclose(file);
  const struct mallinfo2 heap = mallinfo2();
  return reduce<2>(GEX_OP_MAX, {(heap.uordblks + heap.hblkhd) >> 10, pages * getpagesize() >> 10});
}

template <class Function>
gex_AM_Entry_t entry(Handler index, Function* function, gex_Flags_t flags, unsigned args) {
  return {index, reinterpret_cast<gex_AM_Fn_t>(function), flags, args, nullptr, nullptr};
}

void join_job() {
  gex_EP_t endpoint = nullptr;
  gex_Client_Init(nullptr, &endpoint, &world, "SOAK", nullptr, nullptr, 0);
  me = gex_TM_QueryRank(world);
  ranks = gex_TM_QuerySize(world);
  std::array table = {entry(kRequest, on_request, GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_MEDLONG, 4),
                      entry(kReply, on_reply, GEX_FLAG_AM_REPLY | GEX_FLAG_AM_MEDLONG, 3),
                      entry(kFlood, on_flood, GEX_FLAG_AM_REQUEST | GEX_FLAG_AM_SHORT, 3),
                      entry(kEnough, on_enough, GEX_FLAG_AM_REPLY | GEX_FLAG_AM_SHORT, 2)};
  gex_EP_RegisterHandlers(endpoint, table.data(), table.size());
  gex_Segment_t segment = nullptr;
  require(gex_Segment_Attach(&segment, world, kArea * (1 + ranks * threads * kAreas)) == GASNET_OK,
          "cannot attach a segment");
  for (gex_Rank_t rank = 0; rank < ranks; ++rank) {
    void* base = nullptr;
    gex_Segment_QueryBound(world, rank, &base, nullptr, nullptr);
    segments.push_back(static_cast<char*>(base));
  }
  gex_AD_Create(&domain, world, GEX_DT_U64, GEX_OP_FADD, 0);
}

// Threads and teams are new in each round, so what they leave behind adds up.
void run_round(int round) {
  std::vector<gex_TM_t> teams(threads);
  for (gex_TM_t& team : teams) gex_TM_Split(&team, world, 0, 0, nullptr, 0, GEX_FLAG_TM_NO_SCRATCH);
  std::vector<std::thread> others;
  for (unsigned thread = 1; thread < threads; ++thread) {
    others.emplace_back([&, thread] { Worker(thread, teams[thread], round).run(); });
  }
  Worker(0, teams[0], round).run();
  for (std::thread& other : others) other.join();
  for (gex_TM_t team : teams) gex_TM_Destroy(team, nullptr, 0);
}

}  // namespace

int main(int argc, char** argv) {
  const double duration = argc == 3 ? atof(argv[1]) : 0;
  threads = argc == 3 ? atoi(argv[2]) : 0;
  require(duration > 0 && threads - 1 < kMostThreads, "usage: soak SECONDS THREADS (1 to 16)");
  join_job();

  const double start = seconds();
  std::array<uint64_t, 2> warm = {};
  uint64_t messages = 0;
  int rounds = 0;
  for (uint64_t thirds = 0; thirds < 3; ++rounds) {
    run_round(rounds);
    messages = audit();
    thirds = reduce<1>(GEX_OP_MAX, {static_cast<uint64_t>(3 * (seconds() - start) / duration)})[0];
    if (thirds != 0 && warm[1] == 0) warm = memory();
  }
  const std::array<uint64_t, 2> end = memory();
  if (me == 0) {
    printf("%u ranks of %u threads: %d rounds, %" PRIu64
           " messages; from a third of the time to "
           "the end, heap %" PRIu64 " -> %" PRIu64 " KiB, resident %" PRIu64 " -> %" PRIu64
           " KiB\n",
           ranks, threads, rounds, messages, warm[0], end[0], warm[1], end[1]);
  }
  // Until then, queues and segments are still being touched for the first time.
  bool settled = rounds >= 100 * static_cast<int>(ranks);
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  settled = false;  // their quarantine and shadow memory are resident too
#endif
  require(end[0] <= warm[0] * 5 / 4 + 4096, "the heap grows");
  require(!settled || end[1] <= warm[1] * 5 / 4 + 4096, "the resident set grows");
  gex_Event_Wait(gex_Coll_BarrierNB(world, 0));
}
