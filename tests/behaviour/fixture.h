// What the behaviour tests share: the job, handlers, seeded data, and a rank that stops polling.
// Every rank runs every case, so cases use EXPECT and never return early from a collective step.
#pragma once

#include <gasnet.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace nabe::behaviour {

using Rank = gex_Rank_t;
using Bytes = std::vector<uint8_t>;

inline constexpr size_t kKiB = 1024;
inline constexpr size_t kMiB = 1024 * kKiB;

// A case starts and ends with a barrier, and finds the first page at area() zeroed.
class InJob : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

 private:
  testing::ScopedTrace seed_{__FILE__, __LINE__,
                             "GTEST_RANDOM_SEED=" + std::to_string(GTEST_FLAG_GET(random_seed))};
};

gex_Client_t client();
gex_EP_t endpoint();
gex_TM_t world();
gex_EP_t new_endpoint();
inline Rank me() { return gex_System_QueryJobRank(); }
inline Rank ranks() { return gex_System_QueryJobSize(); }
inline Rank next(Rank distance = 1) { return (me() + distance) % ranks(); }
inline Rank previous() { return next(ranks() - 1); }
bool is_neighbour(Rank rank);
inline bool has_polling_threads() { return gex_System_QueryHiddenAMConcurrencyLevel() != 0; }
void barrier(gex_TM_t team = world());
Rank source_of(gex_Token_t token);

// A place in a rank's segment, in that rank's addresses.
uint8_t* area(Rank rank, size_t offset = 0);
Bytes fetch(Rank rank, void* from, size_t size, gex_TM_t team = world());

// Define these at namespace scope; they are registered before the first case.
class Handler {
 public:
  template <class Function>
  Handler(Function* function, gex_Flags_t flags, unsigned args)
      : place_(enrol({0, reinterpret_cast<gex_AM_Fn_t>(function), flags, args, this, "a test's"})) {
  }
  operator gex_AM_Index_t() const;

 private:
  static size_t enrol(const gex_AM_Entry_t& entry);
  size_t place_;
};

// The same stream on every rank for the same `stream`. GTEST_RANDOM_SEED chooses other ones.
class Random {
 public:
  explicit Random(uint64_t stream);
  uint64_t operator()();
  size_t below(size_t limit) { return (*this)() % limit; }
  bool coin() { return below(2) != 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  std::vector<size_t> permutation(size_t size);

 private:
  uint64_t state_;
};

Bytes pattern(uint64_t stream, size_t size);
// Names the first byte that differs.
testing::AssertionResult holds(const void* actual, std::span<const uint8_t> expected);

// A new team, of those ranks that a seeded draw gives this rank's colour, in a drawn order.
gex_TM_t random_team(Random& shared);

// Runs `work` on rank `active` while rank `idle` makes no call to the library. `idle` runs `before`
// and `after` at either end of that time. Collective.
void while_not_polling(
    Rank idle, Rank active, const std::function<void()>& work,
    const std::function<void()>& before = [] {}, const std::function<void()>& after = [] {});

// The bytes of the neighborhood's shared memory that are backed.
size_t shared_bytes();

// Rank 1 and the last: in a mixed job, rank 0's neighbour and a rank across the network.
std::vector<Rank> near_and_far();

// Runs body(0) to body(count - 1) at once, each on its own thread.
void on_threads(unsigned count, const std::function<void(unsigned)>& body);

}  // namespace nabe::behaviour
