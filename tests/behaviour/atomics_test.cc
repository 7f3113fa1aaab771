// Remote atomics: every type and operation against plain arithmetic, and many ranks on one word.
#include <gasnet_coll.h>
#include <gasnet_ratomic.h>

#include <array>
#include <numeric>

#include "tests/behaviour/fixture.h"

namespace nabe::behaviour {
namespace {

using Atomics = InJob;

constexpr gex_OP_t kUpdates = (GEX_OP_CAS << 1) - 1;
constexpr gex_OP_t kBitwise = GEX_OP_AND | GEX_OP_OR | GEX_OP_XOR;

template <class T>
T model(gex_OP_t op, T word, T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (op == GEX_OP_AND) return word & a;
    if (op == GEX_OP_OR) return word | a;
    if (op == GEX_OP_XOR) return word ^ a;
  }
  // Integers wrap around.
  using Math = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  switch (op) {
    case GEX_OP_ADD: return Math(word) + Math(a);
    case GEX_OP_SUB: return Math(word) - Math(a);
    case GEX_OP_MULT: return Math(word) * Math(a);
    case GEX_OP_INC: return Math(word) + 1;
    case GEX_OP_DEC: return Math(word) - 1;
    case GEX_OP_MIN: return std::min(word, a);
    case GEX_OP_MAX: return std::max(word, a);
    case GEX_OP_SET: return a;
    case GEX_OP_CAS: return word == a ? b : word;
    default: return word;
  }
}

// Each rank has its own words on every member. A step starts one operation on each, all at once.
template <class T, auto kExplicit, auto kImplicit>
void expect_model(gex_DT_t type) {
  constexpr size_t kWords = 60;
  constexpr int kSteps = 12;
  Random shared(type);
  Random random(type << 16 | me());
  gex_TM_t team = random_team(shared);
  const gex_OP_t updates = kUpdates & ~(std::is_integral_v<T> ? 0 : kBitwise);
  const gex_OP_t ops = updates | GEX_OP_TO_FETCHING(updates) | GEX_OP_GET;
  gex_AD_t domain = GEX_AD_INVALID;
  gex_AD_Create(&domain, team, type, ops, 0);
  EXPECT_EQ(gex_AD_QueryTM(domain), team);
  EXPECT_EQ(gex_AD_QueryDT(domain), type);
  EXPECT_EQ(gex_AD_QueryOps(domain), ops);

  const auto value = [&] {
    if constexpr (std::is_integral_v<T>) return static_cast<T>(random() >> random.pick({0, 0, 60}));
    return static_cast<T>((static_cast<int>(random.below(2001)) - 1000) / 16.0);
  };
  std::array<T, kWords> words = {};
  for (int step = 0; step <= kSteps; ++step) {
    std::array<T, kWords> fetched = {};
    std::array<T, kWords> expected = {};
    std::array<gex_Event_t, kWords> events = {};
    for (size_t i = 0; i < kWords; ++i) {
      gex_OP_t op = step == 0 ? GEX_OP_SET : step == kSteps ? GEX_OP_GET : 0;
      while (!(op & ops)) op = 1U << random.below(28);
      const T a = random.below(3) == 0 ? words[i] : value();
      const T b = value();
      const bool fetches = op > kUpdates;
      if (fetches) expected[i] = words[i];
      words[i] = model(fetches ? GEX_OP_TO_NONFETCHING(op) : op, words[i], a, b);

      const Rank member = i % gex_TM_QuerySize(team);
      const Rank owner = gex_TM_TranslateRankToJobrank(team, member);
      const gex_Flags_t flags =
          random() & (GEX_FLAG_AD_ACQ | GEX_FLAG_AD_REL | GEX_FLAG_RANK_IS_JOBRANK |
                      (owner == me()         ? GEX_FLAG_AD_MY_RANK
                       : is_neighbour(owner) ? GEX_FLAG_AD_MY_NBRHD
                                             : 0));
      const Rank rank = flags & GEX_FLAG_RANK_IS_JOBRANK ? owner : member;
      void* address = area(owner, (me() * kWords + i) * sizeof(T));
      T* result = fetches ? &fetched[i] : nullptr;
      if (random.coin()) {
        events[i] = kExplicit(domain, result, rank, address, op, a, b, flags);
      } else {
        kImplicit(domain, result, rank, address, op, a, b, flags);
      }
    }
    gex_Event_WaitAll(events.data(), kWords, 0);
    gex_NBI_Wait(GEX_EC_RMW | GEX_EC_PUT | GEX_EC_GET, 0);
    EXPECT_TRUE(holds(fetched.data(), {reinterpret_cast<uint8_t*>(&expected), sizeof expected}))
        << "type " << type << ", step " << step;
  }
  gex_AD_Destroy(domain);
  gex_TM_Destroy(team, nullptr, 0);
  barrier();
}

TEST_F(Atomics, EveryOperationOnEveryTypeMatchesTheModel) {
#define EXPECT_MODEL(NAME, T, ...) \
  expect_model<T, gex_AD_OpNB_##NAME, gex_AD_OpNBI_##NAME>(GEX_DT_##NAME);
  NABE_EACH_TYPE(EXPECT_MODEL)
}

TEST_F(Atomics, NeighboursAndRemoteRanksDrawDistinctTicketsFromOneWord) {
  constexpr size_t kThreads = 2;
  constexpr size_t kEach = 2000;
  gex_AD_t domain = GEX_AD_INVALID;
  gex_AD_Create(&domain, world(), GEX_DT_U64, GEX_OP_FINC, 0);
  std::vector<uint64_t> tickets(ranks() * kThreads * kEach);
  uint64_t* mine = &tickets[me() * kThreads * kEach];
  on_threads(kThreads, [&](unsigned thread) {
    for (size_t i = 0; i < kEach; ++i) {
      gex_AD_OpNBI_U64(domain, mine + thread * kEach + i, 0, area(0), GEX_OP_FINC, 0, 0, 0);
      // A neighbour would otherwise be done before the first remote operation arrives.
      if (i % 200 == 0) sched_yield();
    }
    gex_NBI_Wait(GEX_EC_RMW, 0);
  });
  gex_Event_Wait(nabe_all_gather(world(), tickets.data(), mine, kThreads * kEach * 8));
  std::vector<uint64_t> expected(tickets.size());
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::sort(tickets);
  EXPECT_TRUE(tickets == expected);
  gex_AD_Destroy(domain);
}

TEST_F(Atomics, ALockMadeOfThemProtectsPutsAndGets) {
  constexpr uint64_t kTurns = 10;
  const Rank home = ranks() - 1;
  void* count = area(0, 64);
  gex_AD_t domain = GEX_AD_INVALID;
  gex_AD_Create(&domain, world(), GEX_DT_I32, GEX_OP_FCAS | GEX_OP_SET, 0);
  const auto take = [&] {
    int32_t old = 1;
    gex_Event_Wait(
        gex_AD_OpNB_I32(domain, &old, home, area(home), GEX_OP_FCAS, 0, 1, GEX_FLAG_AD_ACQ));
    return old == 0;
  };
  for (uint64_t turn = 0; turn < kTurns; ++turn) {
    GASNET_BLOCKUNTIL(take());
    gex_RMA_PutBlockingVal(world(), 0, count, gex_RMA_GetBlockingVal(world(), 0, count, 8, 0) + 1,
                           8, 0);
    gex_Event_Wait(
        gex_AD_OpNB_I32(domain, nullptr, home, area(home), GEX_OP_SET, 0, 0, GEX_FLAG_AD_REL));
  }
  barrier();
  EXPECT_EQ(gex_RMA_GetBlockingVal(world(), 0, count, 8, 0), kTurns * ranks());
  gex_AD_Destroy(domain);
}

}  // namespace
}  // namespace nabe::behaviour
