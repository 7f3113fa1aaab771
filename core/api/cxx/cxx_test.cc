#include <gasnet.h>
#include <gmock/gmock.h>
#include <nabe/nabe.hpp>

#include <chrono>
#include <numeric>
#include <thread>

namespace {

using nabe::Rank;
using testing::Each;
using testing::ElementsAre;

Rank next() { return (nabe::rank() + 1) % nabe::size(); }
Rank previous() { return (nabe::rank() + nabe::size() - 1) % nabe::size(); }
Rank sum_of_ranks() { return nabe::size() * (nabe::size() - 1) / 2; }

template <class T = Rank>
std::vector<T> counting(size_t count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

static_assert(std::ranges::forward_range<nabe::Team> && std::ranges::sized_range<nabe::Team>);
static_assert(nabe::Plain<nabe::RemoteSpan<int>> && nabe::Plain<std::array<int, 2>>);
static_assert(!nabe::Plain<const char*> && !nabe::Plain<std::span<int>> &&
              !nabe::Plain<std::string>);
static_assert(nabe::LastingBuffer<std::vector<int>&> && !nabe::LastingBuffer<std::vector<int>>);
static_assert(!std::is_copy_constructible_v<nabe::Event>);

TEST(Job, SharesAJobThatGasnetJoined) {
  {
    const nabe::Job job({.segment_bytes = 1});
  }
  EXPECT_EQ(nabe::segment().size(), 64U << 20);
  EXPECT_EQ(nabe::rank(), gasnet_mynode());
  EXPECT_EQ(nabe::world().all_reduce(1U), gasnet_nodes());
}

TEST(Team, IsARangeOfJobRanks) {
  const nabe::Team world = nabe::world();
  EXPECT_EQ(std::vector(world.begin(), world.end()), counting(nabe::size()));
  const nabe::OwnedTeam half = world.split(nabe::rank() % 2, -static_cast<int>(nabe::rank()));
  EXPECT_TRUE(std::ranges::equal(half, half.all_gather(nabe::rank())));
  EXPECT_TRUE(std::ranges::is_sorted(half, std::greater()));
  EXPECT_EQ(half[half.rank()], nabe::rank());
  EXPECT_EQ(half.size(), (nabe::size() + 1) / 2);
}

TEST(Team, SplitsByNeighborhoodAndMoves) {
  nabe::OwnedTeam team = nabe::world().split(0);
  team = team.split_by_neighborhood();
  const nabe::OwnedTeam moved = std::move(team);
  EXPECT_TRUE(std::ranges::equal(moved, nabe::neighborhood()));
  EXPECT_EQ(nabe::host().size(), nabe::size());
}

TEST(Collectives, WorkOnValues) {
  const nabe::Team world = nabe::world();
  const Rank last = world.size() - 1;
  EXPECT_EQ(world.broadcast(world.rank() + 0.5, last), last + 0.5);
  EXPECT_EQ(world.all_reduce(world.rank()), sum_of_ranks());
  EXPECT_EQ(world.all_reduce(-1LL - world.rank(), nabe::Min()), -1LL - last);
  EXPECT_EQ(world.all_reduce(1.F * world.rank(), nabe::Max()), last);
  EXPECT_EQ(world.all_reduce(2., std::multiplies()), 1 << world.size());
  EXPECT_EQ(world.all_reduce(1 << world.rank(), std::bit_or()), (2 << last) - 1);
  EXPECT_EQ(world.all_reduce(uint8_t{1}), world.size());
  EXPECT_EQ(world.all_reduce(world.rank() == last, std::logical_or()), true);
  EXPECT_EQ(world.all_gather(world.rank()), counting(world.size()));
}

TEST(Collectives, ApplyAProgramsReductionInRankOrder) {
  struct Run {
    Rank first, last;
    bool in_order;
  };
  const Run all = nabe::world().all_reduce(Run{nabe::rank(), nabe::rank(), true}, [](Run a, Run b) {
    return Run{a.first, b.last, a.in_order && b.in_order && a.last + 1 == b.first};
  });
  EXPECT_TRUE(all.in_order && all.first == 0 && all.last + 1 == nabe::size());
}

TEST(Collectives, OverlapOnBuffers) {
  const nabe::Team world = nabe::world();
  for (const Rank count : {0, 3, 50000}) {
    std::vector<Rank> copies(count, world.rank());
    std::vector<Rank> sums = copies;
    std::vector<Rank> largest = copies;
    const std::vector<Rank> mine = counting(count, world.rank() * count);
    std::vector<Rank> all(count * world.size());
    std::array events = {world.broadcast_async(copies, 0), world.all_reduce_async(sums),
                         world.reduce_async(largest, 0, nabe::Max()),
                         world.all_gather_async(mine, all), world.barrier_async()};
    for (nabe::Event& event : events) event.wait();
    EXPECT_THAT(copies, Each(0U));
    EXPECT_THAT(sums, Each(sum_of_ranks()));
    EXPECT_THAT(largest, Each(world.rank() == 0 ? world.size() - 1 : world.rank()));
    EXPECT_EQ(all, counting(all.size()));
  }
}

TEST(Collectives, AllToAllTransposes) {
  const std::vector<Rank> got =
      nabe::world().all_to_all(counting(2 * nabe::size(), 100 * nabe::rank()));
  ASSERT_EQ(got.size(), 2 * nabe::size());
  for (Rank i = 0; i < got.size(); ++i) EXPECT_EQ(got[i], i / 2 * 100 + nabe::rank() * 2 + i % 2);
}

TEST(Memory, PutsAndGetsSpans) {
  const nabe::RemoteSpan<Rank> there = nabe::segment<Rank>(next()).subspan(5, 100000);
  const std::vector<Rank> values = counting(there.size(), nabe::rank());
  there.put(values);
  std::vector<Rank> back(values.size());
  there.get(back);
  EXPECT_EQ(back, values);
  there.subspan(2).put_async(std::span(values).first(1)).wait();
  nabe::Event event = there.get_async(std::span(back).first(3));
  while (!event.test()) {
  }
  EXPECT_EQ(back[2], nabe::rank());
  there[1].put(77);
  EXPECT_EQ(there[1].get(), 77U);
  there.subspan(there.size()).put({});
  nabe::world().barrier();
  EXPECT_THAT(nabe::segment<Rank>().local().subspan(5, 3), ElementsAre(previous(), 77, previous()));
}

TEST(Memory, ExactlyTheNeighboursSegmentsArePlainSpans) {
  nabe::segment<Rank>().local().back() = nabe::rank() + 1;
  nabe::world().barrier();
  for (const Rank rank : nabe::world()) {
    const nabe::RemoteSpan<Rank> segment = nabe::segment<Rank>(rank);
    ASSERT_EQ(segment.is_local(), std::ranges::binary_search(nabe::neighborhood(), rank));
    EXPECT_EQ(segment.is_local() ? segment.local().back() : segment[segment.size() - 1].get(),
              rank + 1);
  }
}

template <class T>
void try_each_atomic() {
  const nabe::RemoteRef<T> word = nabe::segment<T>(next())[3];
  word.store(5);
  T expected = 1;
  // A braced list runs in order.
  const std::vector<T> seen = {word.fetch_add(3), word.fetch_sub(1), word.fetch_min(4),
                               word.fetch_max(9), word.exchange(6),  word.load()};
  EXPECT_EQ(seen, (std::vector<T>{5, 8, 7, 4, 9, 6}));
  EXPECT_TRUE(!word.compare_exchange(expected, 2) && expected == 6 &&
              word.compare_exchange(expected, 12) && word.load() == 12);
  if constexpr (std::is_integral_v<T>) {
    EXPECT_EQ((std::vector{word.fetch_and(6), word.fetch_or(5), word.fetch_xor(6), word.load()}),
              (std::vector<T>{12, 4, 5, 3}));
  }
}

TEST(Atomics, ReturnTheValueFromBefore) {
  try_each_atomic<uint32_t>();
  try_each_atomic<long long>();
  try_each_atomic<double>();
}

TEST(Atomics, LoseNoUpdateBesideGasnets) {
  const nabe::RemoteRef<uint64_t> counter = nabe::segment<uint64_t>(0)[0];
  if (nabe::rank() == 0) counter.store(0);
  gex_AD_t domain = nullptr;
  gex_AD_Create(&domain, nabe::world().handle(), GEX_DT_U64, GEX_OP_INC, 0);
  nabe::world().barrier();
  for (int i = 0; i < 100; ++i) {
    counter.fetch_add(1);
    nabe::Event(gex_AD_OpNB_U64(domain, nullptr, 0, counter.address(), GEX_OP_INC, 0, 0, 0)).wait();
  }
  nabe::world().barrier();
  EXPECT_EQ(counter.load(), 200 * nabe::size());
  gex_AD_Destroy(domain);
}

TEST(Event, CompletesItsTransferWhenAnExceptionPasses) {
  nabe::segment<int>(next())[0].put(42);
  std::array<int, 1> value = {};
  EXPECT_ANY_THROW({
    const nabe::Event event = nabe::segment<int>(next()).get_async(value);
    throw std::exception();
  });
  EXPECT_EQ(value[0], 42);
}

TEST(Handler, CarriesTypedArgumentsAndReplies) {
  struct Odd {
    char messages[3];
  };
  std::atomic<bool> answered = false;
  const nabe::Handler answer([&](nabe::Token token, std::string_view text, double half) {
    EXPECT_EQ(token.source(), next());
    EXPECT_EQ(text, "abc");
    EXPECT_EQ(half, 0x1p39);
    answered = true;
  });
  const nabe::Handler ask([&](nabe::Token token, bool yes, const Odd& odd, int64_t large) {
    EXPECT_TRUE(yes);
    answer.reply(token, {odd.messages, 3}, static_cast<double>(large) / 2);
  });
  ask.send(next(), true, {{'a', 'b', 'c'}}, int64_t{1} << 40);
  nabe::wait_until([&] { return answered.load(); });
}

TEST(Handler, CarriesSpansAndValuesOfEverySize) {
  using Large = std::array<Rank, 1000>;
  std::atomic<int> arrived = 0;
  const nabe::Handler none([&] { ++arrived; });
  const nabe::Handler large([&](char first, const Large& values) {
    arrived += first == 'x' && values.front() == 1 && values.back() == 2;
  });
  const nabe::Handler span([&](uint32_t count, std::span<const double> values) {
    arrived += reinterpret_cast<uintptr_t>(values.data()) % alignof(double) == 0 &&
               std::ranges::equal(values, counting<double>(count));
  });
  none.send(next());
  Large values = {1};
  values.back() = 2;
  large.send(next(), 'x', values);
  for (const uint32_t count : {0, 1, 5, 6, 65416 / 8}) {
    span.send(next(), count, counting<double>(count));
  }
  nabe::quiesce();
  EXPECT_EQ(arrived, 7);
}

TEST(Handler, WaitsForARankThatCreatesItLate) {
  for (Rank late = 0; late < nabe::size(); ++late) {
    std::atomic<Rank> sum = 0;
    {
      if (nabe::rank() == late) std::this_thread::sleep_for(std::chrono::milliseconds(20));
      const nabe::Handler add([&](Rank rank) { sum += rank; });
      for (const Rank rank : nabe::world()) add.send(rank, nabe::rank());
    }
    EXPECT_EQ(sum, sum_of_ranks());
  }
}

TEST(Handler, IsDestroyedOnlyAfterEveryThreadsMessagesAndTheirReplies) {
  std::atomic<int> replies = 0;
  {
    const nabe::Handler pong([&] { ++replies; });
    const nabe::Handler ping([&](nabe::Token token) { pong.reply(token); });
    const auto flood = [&] {
      for (Rank i = 0; i < 5000; ++i) ping.send(i % nabe::size());
    };
    const std::jthread other(flood);
    flood();
  }
  EXPECT_EQ(replies, 10000);
}

std::atomic<int> gasnet_argument = 0;
void take_argument(gex_Token_t /*token*/, gex_AM_Arg_t argument) { gasnet_argument = argument; }

TEST(Handler, MayReplyToAGasnetHandlerAndTakesNoneOfItsIndices) {
  const nabe::Handler ask([](nabe::Token token, nabe::RemoteRef<int> place) {
    gex_AM_ReplyShort1(token.handle(), 255, 0, static_cast<int>(place.rank()) + 1);
  });
  gex_AM_Entry_t entry = {};
  entry.gex_fnptr = reinterpret_cast<gex_AM_Fn_t>(take_argument);
  entry.gex_flags = GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REPLY;
  entry.gex_nargs = 1;
  std::vector table(128, entry);
  ASSERT_EQ(gex_EP_RegisterHandlers(gex_TM_QueryEP(nabe::world().handle()), table.data(), 128), 0);
  ask.send(next(), nabe::segment<int>()[0]);
  nabe::quiesce();
  EXPECT_EQ(gasnet_argument, nabe::rank() + 1);
}

}  // namespace
