// Every collective's schedule, for every size of team, in one thread. The members take turns at
// random, and a fake network delivers their messages late and in any order.
#include <gtest/gtest.h>

#include <deque>
#include <numeric>
#include <random>

#include "core/ops/coll/algorithms.h"
#include "core/ops/coll/messages.h"

namespace nabe::coll {
namespace {

constexpr uint32_t kMostMembers = 130;
using Values = std::vector<uint64_t>;

class FakeNetwork final : public Transport, public Rdma {
 public:
  void post(Rank rank, Body message) override {
    std::vector<std::byte>& bytes = in_flight.emplace_back(rank, std::vector<std::byte>()).second;
    for (const Bytes part : message) bytes.append_range(part);
    ++posted;
  }
  Window expose(std::span<std::byte> memory, bool /*writable*/,
                std::optional<int> /*device*/) override {
    if (!has_card) return {};
    return {{reinterpret_cast<uintptr_t>(memory.data()), 0},
            {reinterpret_cast<nabe_net_window*>(memory.data()), {this}}};
  }
  Rdma* rdma_for(const nabe_net_key& key) override { return is_exposed(key) ? this : nullptr; }
  bool try_read(const Place& place, std::span<std::byte> to,
                std::unique_ptr<Transfer>& /*transfer*/) override {
    std::memcpy(to.data(), reinterpret_cast<void*>(place.key.key + place.offset), to.size());
    return true;
  }
  void withdraw(nabe_net_window* /*window*/) override {}

  bool has_card = true;
  std::vector<std::pair<Rank, std::vector<std::byte>>> in_flight;
  size_t posted = 0;

 private:
  static bool unused() { throw std::logic_error("collectives have no need of this"); }
  bool try_send(const Peer&, Channel, const am::Frame&, IfFull) override { return unused(); }
  bool try_reserve(const Peer&, Channel, size_t, IfFull, std::byte*&) override { return unused(); }
  bool is_held_up_by_peer(const Peer&, Channel) override { return unused(); }
  bool try_ask(const Peer&, uint64_t, Body, size_t) override { return unused(); }
  bool try_write(const Place&, Bytes, std::unique_ptr<Transfer>&) override { return unused(); }
  bool prefers_packets(Rank, size_t) override { return unused(); }
  bool has_drained(Rank) override { return unused(); }
  std::optional<uint64_t> inquire(Rank, uint32_t) override { return unused(); }
};

// Gives the lowest rank in a rank's neighborhood.
using Shape = std::function<Rank(Rank)>;

uint64_t value_of(Rank rank, size_t index) { return (rank + 1) * 0x9e3779b97f4a7c15 + index * 977; }

// Composes functions x -> a x + b, with a and b in the two halves. That does not commute.
uint64_t compose(uint64_t left, uint64_t right) {
  const uint32_t a = left >> 32, b = left, c = right >> 32, d = right;
  return uint64_t{(a | 1) * (c | 1)} << 32 | ((c | 1) * b + d);
}

class FakeTeam {
 public:
  FakeTeam(uint32_t size, const Shape& shape)
      : size_(size),
        random_(size),
        memory_(pshm::create_file("team", size * sizeof(Shared)), 0, size * sizeof(Shared)) {
    std::vector<Rank> first_of(size);
    for (Rank rank = 0; rank < size; ++rank) first_of[rank] = shape(rank);
    table_.resize(Partition::table_size(size));
    Partition::tabulate(first_of, table_);
    const auto locate = [this](const Member& member) {
      Shared& its = memory_.as<Shared>()[member.job_rank];
      return pshm::Board::Member{&its.slot, &its.staging, &its.door, 0};
    };
    for (Rank rank = 0; rank < size; ++rank) {
      memory_.as<Shared>()[rank].door.locality = {rank % 2, rank % 4, rank % 8};
      Messages& messages = messages_.emplace_back([this](Rank) -> Transport& { return network; });
      messages.open(0);
      groups_.emplace_back(std::span<const Member>(), Enrolment{}, table_, rank,
                           Group::Surroundings{locate, messages, size % 2 == 0});
    }
  }

  // Runs one collective, in which each member gives `count` values, and checks what each has got.
  void check(Kind kind, size_t count, Rank root = 0, bool in_order = false) {
    SCOPED_TRACE(testing::Message()
                 << kind_name(kind) << " of " << count << " among " << size_ << ", root " << root);
    const size_t given = kind == Kind::kAllToAll ? count * size_ : count;
    const size_t got = kind == Kind::kAllGather ? count * size_ : given;
    std::vector<Values> from(size_, Values(given)), to(size_, Values(got));
    std::vector<Request> requests;
    for (Rank rank = 0; rank < size_; ++rank) {
      for (size_t i = 0; i < given; ++i) from[rank][i] = value_of(rank, i);
      requests.push_back({kind, root, reinterpret_cast<std::byte*>(to[rank].data()),
                          reinterpret_cast<std::byte*>(from[rank].data()), count * sizeof(uint64_t),
                          reducer(in_order)});
    }
    run(requests);

    Values reduced = from[0];
    for (Rank rank = 1; rank < size_; ++rank)
      std::ranges::transform(
          reduced, from[rank], reduced.begin(),
          in_order ? compose : +[](uint64_t a, uint64_t b) { return a + b; });
    for (Rank rank = 0; rank < size_; ++rank) {
      Values expected = kind == Kind::kBroadcast ? from[root] : reduced;
      if (kind == Kind::kReduceToOne && rank != root) expected.assign(got, 0);
      if (kind == Kind::kAllGather || kind == Kind::kAllToAll) {
        expected.clear();
        for (const Values& theirs : from)
          expected.append_range(
              std::span(theirs).subspan(kind == Kind::kAllToAll ? rank * count : 0, count));
      }
      ASSERT_TRUE(to[rank] == expected) << "on member " << rank;
    }
  }

  FakeNetwork network;

 private:
  struct Shared {
    pshm::Door door;
    pshm::CollectiveSlot slot;
    pshm::Staging staging;
  };

  static Reducer reducer(bool in_order) {
    const auto function = [](const void* left, void* right, size_t count, const void* /*context*/) {
      auto* out = static_cast<uint64_t*>(right);
      for (size_t i = 0; i < count; ++i)
        out[i] = compose(static_cast<const uint64_t*>(left)[i], out[i]);
    };
    return {1U << NABE_U64, sizeof(uint64_t), 1U << (in_order ? NABE_USER_OP_IN_ORDER : NABE_ADD),
            function,       nullptr,          "test"};
  }

  void deliver_some() {
    std::ranges::shuffle(network.in_flight, random_);
    for (size_t count = (network.in_flight.size() + 1) / 2; count != 0; --count) {
      messages_[network.in_flight.back().first].receive(network.in_flight.back().second);
      network.in_flight.pop_back();
    }
  }

  // One member starts only when the others can do no more without it.
  void run(std::span<const Request> requests) {
    const Rank late = random_() % size_;
    std::vector<Rank> running(size_);
    std::ranges::iota(running, 0);
    std::erase(running, late);
    for (Rank rank = 0; rank < size_; ++rank) groups_[rank].begin(requests[rank]);
    settle(running, requests);
    if (requests[0].needs_everyone()) {
      ASSERT_EQ(running.size(), size_ - 1) << "some did not wait for member " << late;
    }
    running.push_back(late);
    settle(running, requests);
    ASSERT_TRUE(running.empty()) << "member " << running[0] << " waits for ever";
  }

  void settle(std::vector<Rank>& running, std::span<const Request> requests) {
    const auto moves = [this] {
      uint64_t total = network.posted;
      for (const Group& group : groups_) total += group.board.step() + group.messages_taken;
      return total;
    };
    // A post on a board is not counted, and may take a round for each level of a tree.
    for (int quiet = 0; quiet < 6;) {
      const uint64_t before = moves();
      const bool delivers = !network.in_flight.empty();
      deliver_some();
      std::ranges::shuffle(running, random_);
      std::erase_if(running, [&](Rank rank) { return advance(groups_[rank], requests[rank]); });
      quiet = delivers || moves() != before ? 0 : quiet + 1;
    }
  }

  uint32_t size_;
  std::mt19937 random_;
  pshm::Mapping memory_;
  std::vector<uint32_t> table_;
  std::deque<Messages> messages_;
  std::deque<Group> groups_;
};

const std::map<std::string, Shape> kShapes = {
    {"OneNeighborhood", [](Rank) { return 0U; }},
    {"AllApart", [](Rank rank) { return rank; }},
    {"BlocksOfSeven", [](Rank rank) { return rank - rank % 7; }},
    {"DealtToFive", [](Rank rank) { return rank % 5; }},
};

class Schedules : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(In, Schedules,
                         testing::Values("OneNeighborhood", "AllApart", "BlocksOfSeven",
                                         "DealtToFive"),
                         [](const auto& shape) { return shape.param; });

TEST_P(Schedules, GiveTheRightResultForEverySizeOfTeam) {
  for (uint32_t size = 1; size <= kMostMembers && !HasFailure(); ++size) {
    FakeTeam team(size, kShapes.at(GetParam()));
    team.check(Kind::kBarrier, 0);
    for (const size_t count : {1, 300}) {  // one member folds the first, and all share the second
      team.check(Kind::kBroadcast, count, size / 3);
      team.check(Kind::kReduceToOne, count, size - 1);
      team.check(Kind::kReduceToAll, count);
    }
    team.check(Kind::kReduceToAll, 3, 0, true);
    team.check(Kind::kAllGather, size % 2 == 0 ? 1 : 9);
    team.check(Kind::kAllToAll, 2);
  }
}

// Above 64 KiB the leaders halve the data, which they read with a card or else send in pieces.
TEST_P(Schedules, DoSoForLargeDataToo) {
  constexpr size_t kCount = 17'001;
  for (uint32_t size = 1; size <= kMostMembers && !HasFailure(); size += size < 34 ? 1 : 32) {
    FakeTeam team(size, kShapes.at(GetParam()));
    team.network.has_card = size % 3 != 0;
    team.check(Kind::kBroadcast, kCount, size / 2);
    team.check(Kind::kReduceToOne, kCount, size * 2 / 3);
    team.check(Kind::kReduceToAll, kCount);
  }
}

TEST(Leaders, SendALogarithmicNumberOfMessagesEach) {
  for (uint32_t size = 2; size <= kMostMembers; ++size) {
    FakeTeam team(size, kShapes.at("AllApart"));
    for (const Kind kind : {Kind::kBarrier, Kind::kReduceToAll, Kind::kAllGather}) {
      team.check(kind, kind == Kind::kBarrier ? 0 : 1);
      EXPECT_LE(std::exchange(team.network.posted, 0), size * std::bit_width(size - 1)) << size;
    }
    team.check(Kind::kBroadcast, 1);
    EXPECT_EQ(team.network.posted, size - 1);
  }
}

}  // namespace
}  // namespace nabe::coll
