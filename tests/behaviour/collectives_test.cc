// Collectives, on seeded random teams, sizes and operations, against a sequential model.
#include <gasnet_coll.h>
#include <gasnet_ratomic.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstring>
#include <list>

#include "tests/behaviour/fixture.h"

namespace nabe::behaviour {
namespace {

using Collectives = InJob;

enum class Kind { kBroadcast, kReduceToOne, kReduceToAll, kAllGather, kAllToAll };
constexpr std::initializer_list<Kind> kKinds = {
    Kind::kBroadcast, Kind::kReduceToOne, Kind::kReduceToAll, Kind::kAllGather, Kind::kAllToAll};

// A slot, a line, a lone fold, a flat step, a post, a doubling step, a chunk, all the chunks.
constexpr std::initializer_list<size_t> kThresholds = {48,    64,        2 * kKiB,   16 * kKiB,
                                                       65416, 64 * kKiB, 128 * kKiB, 512 * kKiB};

struct Reduction {
  gex_DT_t type = GEX_DT_U64;
  size_t size = 8;
  gex_OP_t op = GEX_OP_ADD;
};

// Commutes, for elements of any size.
void add_bytes(const void* left, void* right, size_t count, const void* reduction) {
  for (size_t i = 0; i < count * static_cast<const Reduction*>(reduction)->size; ++i) {
    static_cast<uint8_t*>(right)[i] += static_cast<const uint8_t*>(left)[i];
  }
}

// Composes maps x -> ax + b, which is associative and does not commute.
void compose(const void* left, void* right, size_t count, const void* reduction) {
  const auto* first = static_cast<const uint32_t*>(left);
  auto* second = static_cast<uint32_t*>(right);
  for (size_t i = 0; i < count * static_cast<const Reduction*>(reduction)->size / 4; i += 2) {
    const uint32_t a = second[i] | 1;
    second[i + 1] += a * first[i + 1];
    second[i] = a * (first[i] | 1);
  }
}

gex_Coll_ReduceFn_t function_of(gex_OP_t op) {
  return op == GEX_OP_USER ? add_bytes : op == GEX_OP_USER_NC ? compose : nullptr;
}

template <class T>
std::span<T> as(Bytes& bytes) {
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

template <class T, class Math>
void fold(gex_OP_t op, Bytes& left, Bytes& right) {
  const T* next = as<T>(left).data();
  for (T& b : as<T>(right)) {
    const T a = *next++;
    if (op == GEX_OP_ADD) b = Math(a) + Math(b);
    if (op == GEX_OP_MULT) b = Math(a) * Math(b);
    if (op == GEX_OP_MIN) b = std::min(a, b);
    if (op == GEX_OP_MAX) b = std::max(a, b);
    if constexpr (std::is_integral_v<T>) {
      b = op == GEX_OP_AND ? a & b : op == GEX_OP_OR ? a | b : op == GEX_OP_XOR ? a ^ b : b;
    }
  }
}

// Small powers of two, whose sums and products are exact in any order.
template <class T>
void make_exact(Bytes& bytes) {
  constexpr std::array<T, 4> kValues = {0.5, 1, 2, -1};
  for (T& value : as<T>(bytes)) value = kValues[*reinterpret_cast<uint8_t*>(&value) % 4];
}

// One collective: it starts when made, and checks its result when destroyed.
class Operation {
 public:
  Operation(Random& shared, gex_TM_t team, Kind kind, size_t size, Reduction reduction = {})
      : kind_(kind),
        reduction_(reduction),
        members_(gex_TM_QuerySize(team)),
        me_(gex_TM_QueryRank(team)),
        root_(shared() % members_),
        stream_(shared()),
        in_place_(shared.coin()),
        size_(reduces() ? size / reduction.size * reduction.size : size),
        from_(kind == Kind::kAllToAll ? blocks(me_, true) : input(me_, 0)),
        to_((kind >= Kind::kAllGather ? members_ : 1) * size_ + kGuard, kUntouched) {
    uint8_t* from = from_.data();
    if (in_place_ && (kind != Kind::kReduceToOne || me_ == root_)) {
      from = to_.data() + (kind == Kind::kAllGather ? me_ * size_ : 0);
      std::ranges::copy(from_, from);
    }
    const auto [type, element, op] = reduction;
    void* to = to_.data();
    switch (kind) {
      case Kind::kBroadcast: event_ = gex_Coll_BroadcastNB(team, root_, to, from, size_, 0); break;
      case Kind::kReduceToOne:
        event_ = gex_Coll_ReduceToOneNB(team, root_, to, from, type, element, size_ / element, op,
                                        function_of(op), &reduction_, 0);
        break;
      case Kind::kReduceToAll:
        event_ = gex_Coll_ReduceToAllNB(team, to, from, type, element, size_ / element, op,
                                        function_of(op), &reduction_, 0);
        break;
      case Kind::kAllGather: event_ = nabe_all_gather(team, to, from, size_); break;
      case Kind::kAllToAll: event_ = nabe_all_to_all(team, to, from, size_); break;
    }
  }
  Operation(const Operation&) = delete;

  ~Operation() {
    gex_Event_Wait(event_);
    Bytes expected = model();
    expected.resize(to_.size(), kUntouched);
    EXPECT_TRUE(holds(to_.data(), expected))
        << "kind " << static_cast<int>(kind_) << " of " << size_ << " bytes, member " << me_
        << " of " << members_ << ", root " << root_ << (in_place_ ? ", in place" : "") << ", type "
        << reduction_.type << " of " << reduction_.size << " bytes, operation " << reduction_.op;
  }

 private:
  static constexpr size_t kGuard = 16;
  static constexpr uint8_t kUntouched = 0xcc;

  bool reduces() const { return kind_ == Kind::kReduceToOne || kind_ == Kind::kReduceToAll; }

  Bytes input(Rank member, Rank receiver) const {
    Bytes bytes = pattern(stream_ + member * members_ + receiver, size_);
    if (reduction_.type == GEX_DT_FLT) make_exact<float>(bytes);
    if (reduction_.type == GEX_DT_DBL) make_exact<double>(bytes);
    return bytes;
  }

  // What `member` sends to each member, or receives from each.
  Bytes blocks(Rank member, bool sent) const {
    Bytes all;
    for (Rank other = 0; other < members_; ++other) {
      const Bytes block = sent ? input(member, other) : input(other, member);
      all.insert(all.end(), block.begin(), block.end());
    }
    return all;
  }

  Bytes model() const {
    if (kind_ == Kind::kBroadcast) return input(root_, 0);
    if (!reduces()) return blocks(kind_ == Kind::kAllGather ? 0 : me_, false);
    if (kind_ == Kind::kReduceToOne && me_ != root_) return {};
    const auto [type, element, op] = reduction_;
    Bytes result = input(members_ - 1, 0);
    for (Rank member = members_ - 1; member-- != 0;) {
      Bytes left = input(member, 0);
      if (function_of(op)) {
        function_of(op)(left.data(), result.data(), size_ / element, &reduction_);
        continue;
      }
#define FOLD(NAME, T, Bits, Math, INTEGER) \
  if (type == GEX_DT_##NAME) fold<T, Math>(op, left, result);
      NABE_EACH_TYPE(FOLD)
    }
    return result;
  }

  Kind kind_;
  Reduction reduction_;
  Rank members_, me_, root_;
  uint64_t stream_;
  bool in_place_;
  size_t size_;
  Bytes from_, to_;
  gex_Event_t event_ = GEX_EVENT_INVALID;
};

Reduction random_reduction(Random& random) {
  if (random.below(3) == 0) {
    return random.coin() ? Reduction{GEX_DT_USER, random.pick<size_t>({1, 3, 100}), GEX_OP_USER}
                         : Reduction{GEX_DT_USER, random.pick<size_t>({8, 24}), GEX_OP_USER_NC};
  }
  const gex_DT_t type = 1U << random.below(6);
  const size_t size = type & (GEX_DT_I32 | GEX_DT_U32 | GEX_DT_FLT) ? 4 : 8;
  if (type < GEX_DT_FLT && random.below(3) == 0) {
    return {type, size, random.pick({GEX_OP_AND, GEX_OP_OR, GEX_OP_XOR, GEX_OP_USER})};
  }
  return {type, size, random.pick({GEX_OP_ADD, GEX_OP_MULT, GEX_OP_MIN, GEX_OP_MAX})};
}

// The model's work grows with the square of the job's size.
size_t affordable(size_t size) { return std::min(size, 16 * kMiB / (ranks() * ranks()) + 8); }

// Even ranks first, then odd ones: no neighborhood's members are consecutive.
gex_TM_t interleaved_team() {
  gex_TM_t team = GEX_TM_INVALID;
  gex_TM_Split(&team, world(), 0, me() % 2, nullptr, 0, GEX_FLAG_TM_NO_SCRATCH);
  return team;
}

TEST_F(Collectives, ManyInFlightOnRandomTeamsMatchTheModel) {
  Random shared(1);
  for (int turn = 0; turn < 4; ++turn) {
    const std::array teams = {world(), random_team(shared), random_team(shared)};
    std::list<Operation> started;
    for (int i = 0; i < 40; ++i) {
      const size_t size = shared.below(affordable(shared.pick({9, 70, 70, 3000, 20000, 200000})));
      gex_TM_t team = teams[shared.below(teams.size())];
      const Kind kind = shared.pick(kKinds);
      started.emplace_back(shared, team, kind, size, random_reduction(shared));
    }
    // Each rank waits for them in an order of its own.
    while (!started.empty()) me() % 2 == 0 ? started.pop_back() : started.pop_front();
    for (gex_TM_t team : {teams[1], teams[2]}) gex_TM_Destroy(team, nullptr, 0);
  }
}

TEST_F(Collectives, SizesAroundEachThresholdMatchTheModel) {
  Random shared(2);
  for (const size_t threshold : kThresholds) {
    if (threshold != affordable(threshold)) continue;
    std::list<Operation> started;
    for (const Kind kind : kKinds) {
      for (const size_t size : {threshold / ranks(), threshold, threshold + 8}) {
        started.emplace_back(shared, world(), kind, size);
      }
    }
  }
}

TEST_F(Collectives, MoreThanOneSliceMatchesTheModel) {
  if (ranks() > 6) GTEST_SKIP() << "the model is too slow for so many ranks";
  Random shared(3);
  for (const Kind kind : kKinds) {
    const size_t size = (4 * kMiB + 4008) / (kind >= Kind::kAllGather ? ranks() : 1);
    const Operation operation(shared, world(), kind, size);
  }
}

TEST_F(Collectives, ARootMayRunFarAheadOfTheOthers) {
  constexpr uint64_t kCount = 300;
  std::vector<uint64_t> values(kCount);
  std::vector<gex_Event_t> events(kCount);
  for (uint64_t i = 0; i < kCount; ++i) {
    values[i] = me() == 0 ? i : kCount;
    events[i] = gex_Coll_BroadcastNB(world(), 0, &values[i], &values[i], 8, 0);
  }
  gex_Event_WaitAll(events.data(), kCount, 0);
  for (uint64_t i = 0; i < kCount; ++i) EXPECT_EQ(values[i], i);
}

TEST_F(Collectives, AnOperationThatDoesNotCommuteKeepsRankOrder) {
  Random shared(4);
  gex_TM_t interleaved = interleaved_team();
  for (gex_TM_t team : {world(), interleaved}) {
    std::list<Operation> started;
    for (const Kind kind : {Kind::kReduceToOne, Kind::kReduceToAll}) {
      for (const size_t size : {8, 4000, 40000, 300000}) {
        started.emplace_back(shared, team, kind, affordable(size),
                             Reduction{GEX_DT_USER, 8, GEX_OP_USER_NC});
      }
    }
  }
  gex_TM_Destroy(interleaved, nullptr, 0);
}

TEST_F(Collectives, AnElementMayBeLargerThanAChunk) {
  Random shared(5);
  for (const size_t element : {100 * kKiB, 128 * kKiB + 8}) {
    const Operation to_one(shared, world(), Kind::kReduceToOne, 2 * element,
                           {GEX_DT_USER, element, GEX_OP_USER});
    const Operation to_all(shared, world(), Kind::kReduceToAll, affordable(3 * element) + element,
                           {GEX_DT_USER, element, GEX_OP_USER_NC});
  }
}

TEST_F(Collectives, FloatingPointSumsHaveTheSameBitsEverywhereAndEveryTime) {
  for (const size_t count : {1, 200, 3000, 20000}) {
    Random random(me());
    std::vector<double> mine(count);
    for (double& value : mine) value = std::ldexp(int64_t(random()), random.below(40));
    const auto sum = [&] {
      Bytes total(count * 8);
      gex_Event_Wait(gex_Coll_ReduceToAllNB(world(), total.data(), mine.data(), GEX_DT_DBL, 8,
                                            count, GEX_OP_ADD, nullptr, nullptr, 0));
      return total;
    };
    Bytes first = sum();
    gex_Event_Wait(gex_Coll_BroadcastNB(world(), 0, first.data(), first.data(), first.size(), 0));
    for (Rank late = 0; late < std::min<Rank>(ranks(), 3); ++late) {
      if (me() == late) usleep(500);
      EXPECT_TRUE(holds(sum().data(), first)) << count << " elements";
    }
  }
}

TEST_F(Collectives, ThreadsRunThemOnTheirOwnTeamsAtOnce) {
  const std::array teams = {interleaved_team(), interleaved_team(), world()};
  on_threads(teams.size(), [&](unsigned thread) {
    Random shared(thread);
    for (int i = 0; i < 15; ++i) {
      const Kind kind = shared.pick(kKinds);
      const Operation operation(shared, teams[thread], kind, shared.pick({8, 8, 3000, 20000}));
    }
  });
  for (gex_TM_t team : {teams[0], teams[1]}) gex_TM_Destroy(team, nullptr, 0);
}

}  // namespace
}  // namespace nabe::behaviour
