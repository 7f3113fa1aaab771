#include "tests/behaviour/fixture.h"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <numeric>
#include <thread>

namespace nabe::behaviour {
namespace {

constexpr size_t kPage = 4096;

// The page before area() holds these.
struct Signals {
  uint64_t idle;
  uint64_t released;
};

std::vector<gex_AM_Entry_t>& entries() {
  static std::vector<gex_AM_Entry_t> table;
  return table;
}

Signals* signals(Rank rank) { return reinterpret_cast<Signals*>(area(rank) - kPage); }

template <class Handle, size_t kPlace>
Handle object() {
  std::tuple<gex_Client_t, gex_EP_t, gex_TM_t, gex_Segment_t> all;
  std::apply([](auto&... each) { gasnet_QueryGexObjects(&each...); }, all);
  return std::get<kPlace>(all);
}

}  // namespace

void InJob::SetUp() {
  static const int registered =
      gex_EP_RegisterHandlers(endpoint(), entries().data(), entries().size());
  EXPECT_EQ(registered, GASNET_OK);
  std::memset(area(me()), 0, kPage);
  barrier();
}

void InJob::TearDown() { barrier(); }

gex_Client_t client() { return object<gex_Client_t, 0>(); }
gex_EP_t endpoint() { return object<gex_EP_t, 1>(); }
gex_TM_t world() { return object<gex_TM_t, 2>(); }

gex_EP_t new_endpoint() {
  gex_EP_t ep = GEX_EP_INVALID;
  EXPECT_EQ(gex_EP_Create(&ep, client(),
                          GEX_EP_CAPABILITY_RMA | GEX_EP_CAPABILITY_AM | GEX_EP_CAPABILITY_VIS, 0),
            GASNET_OK);
  return ep;
}

bool is_neighbour(Rank rank) {
  gex_RankInfo_t* mates = nullptr;
  Rank count = 0;
  gex_System_QueryNbrhdInfo(&mates, &count, nullptr);
  return std::any_of(mates, mates + count, [&](auto& mate) { return mate.gex_jobrank == rank; });
}

void barrier(gex_TM_t team) { gex_Event_Wait(gex_Coll_BarrierNB(team, 0)); }

Rank source_of(gex_Token_t token) {
  gex_Token_Info_t info;
  gex_Token_Info(token, &info, GEX_TI_SRCRANK);
  return info.gex_srcrank;
}

uint8_t* area(Rank rank, size_t offset) {
  void* base = nullptr;
  gex_Segment_QueryBound(world(), rank, &base, nullptr, nullptr);
  return static_cast<uint8_t*>(base) + kPage + offset;
}

Bytes fetch(Rank rank, void* from, size_t size, gex_TM_t team) {
  Bytes bytes(size);
  gex_RMA_GetBlocking(team, bytes.data(), rank, from, size, 0);
  return bytes;
}

size_t Handler::enrol(const gex_AM_Entry_t& entry) {
  entries().push_back(entry);
  return entries().size() - 1;
}

Handler::operator gex_AM_Index_t() const { return entries()[place_].gex_index; }

Random::Random(uint64_t stream) : state_(stream + (uint64_t(GTEST_FLAG_GET(random_seed)) << 40)) {
  state_ = (*this)();
}

// SplitMix64.
uint64_t Random::operator()() {
  uint64_t bits = state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

std::vector<size_t> Random::permutation(size_t size) {
  std::vector<size_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  for (; size > 1; --size) std::swap(order[size - 1], order[below(size)]);
  return order;
}

Bytes pattern(uint64_t stream, size_t size) {
  Random random(stream);
  Bytes bytes(size + sizeof(uint64_t));
  for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
    const uint64_t word = random();
    std::memcpy(&bytes[at], &word, sizeof word);
  }
  bytes.resize(size);
  return bytes;
}

testing::AssertionResult holds(const void* actual, std::span<const uint8_t> expected) {
  if (expected.empty() || std::memcmp(actual, expected.data(), expected.size()) == 0) {
    return testing::AssertionSuccess();
  }
  const auto [wanted, found] =
      std::mismatch(expected.begin(), expected.end(), static_cast<const uint8_t*>(actual));
  return testing::AssertionFailure()
         << "byte " << wanted - expected.begin() << " of " << expected.size() << " is " << +*found
         << ", not " << +*wanted;
}

gex_TM_t random_team(Random& shared) {
  const size_t colours = shared.pick({1, 1, 2, 3});
  const auto key = static_cast<int>(shared.permutation(ranks())[me()]);
  const auto colour = static_cast<int>(shared.permutation(ranks())[me()] % colours);
  gex_TM_t team = GEX_TM_INVALID;
  gex_TM_Split(&team, world(), colour, key, nullptr, 0, GEX_FLAG_TM_NO_SCRATCH);
  return team;
}

void while_not_polling(Rank idle, Rank active, const std::function<void()>& work,
                       const std::function<void()>& before, const std::function<void()>& after) {
  using namespace std::chrono_literals;
  static uint64_t round = 0;
  ++round;
  barrier();
  Signals* const words = signals(idle);
  if (me() == idle) {
    before();
    std::atomic_ref(words->idle) = round;
    const auto deadline = std::chrono::steady_clock::now() + 30s;
    while (std::atomic_ref(words->released) != round &&
           std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(200us);
    }
    EXPECT_EQ(std::atomic_ref(words->released).load(), round)
        << "rank " << active << " could not go on until this rank polled";
    after();
  } else if (me() == active) {
    GASNET_BLOCKUNTIL(gex_RMA_GetBlockingVal(world(), idle, &words->idle, 8, 0) == round);
    work();
    gex_RMA_PutBlockingVal(world(), idle, &words->released, round, 8, 0);
  }
  barrier();
}

size_t shared_bytes() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    struct stat status = {};
    std::error_code closed_meanwhile;
    if (read_symlink(entry, closed_meanwhile).string().starts_with("/memfd:nabe-neighborhood") &&
        stat(entry.path().c_str(), &status) == 0) {
      return status.st_blocks * 512;
    }
  }
  ADD_FAILURE() << "the neighborhood's memory was not found";
  return 0;
}

std::vector<Rank> near_and_far() {
  std::vector<Rank> chosen;
  if (ranks() > 1) chosen.push_back(1);
  if (ranks() > 2) chosen.push_back(ranks() - 1);
  return chosen;
}

void on_threads(unsigned count, const std::function<void(unsigned)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (unsigned i = 0; i < count; ++i) threads.emplace_back(body, i);
}

}  // namespace nabe::behaviour
