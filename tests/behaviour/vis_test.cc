// Non-contiguous put and get, on seeded random shapes, against a copy made byte by byte.
#include <gasnet_vis.h>

#include <array>
#include <cstring>
#include <thread>

#include "tests/behaviour/fixture.h"

namespace nabe::behaviour {
namespace {

using Vis = InJob;

constexpr size_t kShare = 4 * kMiB;
constexpr unsigned kCases = 40;

// One end of a transfer: its pieces in order, within `extent` bytes.
struct Side {
  struct Piece {
    size_t at, size;
  };
  std::vector<Piece> pieces;
  size_t extent = 1;
  size_t origin = 0;  // of a strided side
  std::vector<ptrdiff_t> strides;

  std::vector<size_t> bytes() const {
    std::vector<size_t> all;
    for (const Piece& piece : pieces) {
      for (size_t i = 0; i < piece.size; ++i) all.push_back(piece.at + i);
    }
    return all;
  }

  std::vector<gex_Memvec_t> vectors(uint8_t* base) const {
    std::vector<gex_Memvec_t> list;
    list.reserve(pieces.size());
    for (const Piece& piece : pieces) list.push_back({base + piece.at, piece.size});
    return list;
  }

  std::vector<void*> addresses(uint8_t* base) const {
    std::vector<void*> list;
    list.reserve(pieces.size());
    for (const Piece& piece : pieces) list.push_back(base + piece.at);
    return list;
  }
};

// Pieces of these sizes that do not overlap, often touch, and may be out of order.
Side scatter(Random& random, const std::vector<size_t>& sizes) {
  Side side;
  side.pieces.resize(sizes.size());
  std::vector<size_t> order = random.permutation(sizes.size());
  if (random.coin()) std::ranges::sort(order);
  for (const size_t i : order) {
    side.pieces[i] = {side.extent, sizes[i]};
    side.extent += sizes[i] + random.pick({0, 0, 1, 8});
  }
  return side;
}

// Dimensions nested in any order, padded or not, each running either way. A source may repeat.
Side lattice(Random& random, size_t element, const std::vector<size_t>& counts, bool is_source) {
  Side side;
  side.strides.resize(counts.size());
  std::vector<size_t> order = random.permutation(counts.size());
  const bool plain = random.below(3) == 0;
  if (plain) std::ranges::sort(order);
  size_t span = element;
  for (const size_t d : order) {
    const size_t last = std::max<size_t>(counts[d], 1) - 1;
    const bool repeats = is_source && random.below(12) == 0;
    const size_t stride = repeats ? 0 : span + random.pick({0, 0, 3, 8});
    const bool backwards = !plain && random.below(3) == 0;
    side.strides[d] = backwards ? -stride : stride;
    side.origin += backwards ? stride * last : 0;
    span += stride * last;
  }
  side.extent = span + 1;
  side.pieces = {{side.origin, element}};
  for (size_t d = 0; d < counts.size(); ++d) {
    const std::vector<Side::Piece> inner = std::exchange(side.pieces, {});
    for (size_t i = 0; i < counts[d]; ++i) {
      for (const auto& piece : inner)
        side.pieces.push_back({piece.at + i * side.strides[d], element});
    }
  }
  return side;
}

struct Call {
  gex_TM_t team;
  Rank rank;
  bool is_put;
  nabe_mode mode;
  gex_Flags_t flags;
  uint8_t* to;
  uint8_t* from;
};

// Starts the call of this shape and mode, and gives its event.
#define UNPACK(...) __VA_ARGS__
#define START_IN(call, Shape, Mode, TO, FROM)                                                   \
  ((call).is_put ? gex_VIS_##Shape##Put##Mode((call).team, (call).rank, UNPACK TO, UNPACK FROM, \
                                              (call).flags)                                     \
                 : gex_VIS_##Shape##Get##Mode((call).team, UNPACK TO, (call).rank, UNPACK FROM, \
                                              (call).flags))
#define START(call, Shape, TO, FROM)                                          \
  ((call).mode == NABE_NB    ? START_IN(call, Shape, NB, TO, FROM)            \
   : (call).mode == NABE_NBI ? no_event(START_IN(call, Shape, NBI, TO, FROM)) \
                             : no_event(START_IN(call, Shape, Blocking, TO, FROM)))

gex_Event_t no_event(int status) {
  EXPECT_EQ(status, 0);
  return GEX_EVENT_INVALID;
}

// Draws the peer, the direction and the mode, and compares the whole destination with the model.
void expect_moved(Random& random, gex_TM_t team, const Side& to, const Side& from,
                  const std::function<gex_Event_t(const Call&)>& start) {
  const Rank rank = random.below(gex_TM_QuerySize(team));
  uint8_t* remote = area(gex_TM_TranslateRankToJobrank(team, rank), me() * kShare);
  Bytes source = pattern(random(), from.extent);
  Bytes destination = pattern(random(), to.extent);
  Bytes expected = destination;
  const std::vector<size_t> writes = to.bytes();
  const std::vector<size_t> reads = from.bytes();
  for (size_t i = 0; i < writes.size(); ++i) expected[writes[i]] = source[reads[i]];

  const bool is_put = random.coin();
  const nabe_mode mode = random.pick({NABE_BLOCKING, NABE_NB, NABE_NBI});
  const bool leaf = is_put && mode != NABE_BLOCKING && random.coin();
  const Bytes& there = is_put ? destination : source;
  gex_RMA_PutBlocking(team, rank, remote, there.data(), there.size(), 0);
  gex_Event_t event =
      start({team, rank, is_put, mode, leaf ? GEX_FLAG_ENABLE_LEAF_LC : 0,
             is_put ? remote : destination.data(), is_put ? source.data() : remote});
  if (leaf) {
    gex_Event_Wait(gex_Event_QueryLeaf(event, GEX_EC_LC));
    gex_NBI_Wait(GEX_EC_LC, 0);
    std::ranges::fill(source, 0);
  }
  gex_Event_Wait(event);
  gex_NBI_Wait(is_put ? GEX_EC_PUT : GEX_EC_GET, 0);
  if (is_put) destination = fetch(rank, remote, to.extent, team);
  EXPECT_TRUE(holds(destination.data(), expected))
      << (is_put ? "put" : "get") << " in mode " << mode << " with team rank " << rank;
}

void for_each_case(uint64_t stream, const std::function<void(Random&, gex_TM_t)>& body) {
  Random shared(stream);
  gex_TM_t team = random_team(shared);
  Random random(stream << 16 | me());
  for (unsigned i = 0; i < kCases; ++i) {
    SCOPED_TRACE(testing::Message() << "case " << i);
    body(random, team);
  }
  gex_TM_Destroy(team, nullptr, 0);
}

TEST_F(Vis, StridedTransfersMatchTheModel) {
  for_each_case(1, [](Random& random, gex_TM_t team) {
    const size_t element = random.pick({1, 1, 2, 3, 4, 8, 8, 16, 24, 100, 5000, 20000, 70000});
    std::vector<size_t> counts(random.pick({0, 1, 1, 2, 2, 3, 3, 4, 7, 12, 80}));
    size_t room = std::max<size_t>(std::min<size_t>(250 * kKiB / element, 20000), 1);
    for (size_t& count : counts) {
      count = 1 + random.below(std::min<size_t>(room, counts.size() > 3 ? 3 : 300));
      room /= count;
    }
    if (!counts.empty() && random.below(20) == 0) counts[random.below(counts.size())] = 0;
    const Side to = lattice(random, element, counts, false);
    const Side from = lattice(random, element, counts, true);
    expect_moved(random, team, to, from, [&](const Call& call) {
      // Copies, since the description need not outlive the call.
      return START(call, Strided, (call.to + to.origin, std::vector(to.strides).data()),
                   (call.from + from.origin, std::vector(from.strides).data(), element,
                    std::vector(counts).data(), counts.size()));
    });
  });
}

TEST_F(Vis, VectorTransfersMatchTheModel) {
  for_each_case(2, [](Random& random, gex_TM_t team) {
    const size_t total = random.below(random.pick({2, 100, 5000, 150000}));
    const auto split = [&] {
      const size_t most = std::max<size_t>(random.pick({3, 20, 900, 90000}), total / 2000);
      std::vector<size_t> sizes;
      for (size_t left = total; left != 0; left -= sizes.back()) {
        sizes.push_back(std::min(left, random.below(most + 1)));
      }
      return scatter(random, sizes);
    };
    const Side to = split();
    const Side from = split();
    expect_moved(random, team, to, from, [&](const Call& call) {
      return START(call, Vector, (to.pieces.size(), to.vectors(call.to).data()),
                   (from.pieces.size(), from.vectors(call.from).data()));
    });
  });
}

TEST_F(Vis, IndexedTransfersMatchTheModel) {
  for_each_case(3, [](Random& random, gex_TM_t team) {
    const size_t unit = random.pick({1, 3, 4, 8, 50, 300, 9000});
    const size_t to_size = unit * random.pick({1, 1, 2, 3});
    const size_t from_size = unit * random.pick({1, 1, 2, 6});
    const size_t total = 6 * unit * random.below(std::min<size_t>(40000 / unit, 1500));
    const Side to = scatter(random, std::vector(total / to_size, to_size));
    const Side from = scatter(random, std::vector(total / from_size, from_size));
    expect_moved(random, team, to, from, [&](const Call& call) {
      return START(call, Indexed, (to.pieces.size(), to.addresses(call.to).data(), to_size),
                   (from.pieces.size(), from.addresses(call.from).data(), from_size));
    });
  });
}

struct Notice {
  size_t element, count;
};
std::atomic<unsigned> notices;

const Handler kNotice(
    +[](gex_Token_t token, void* data, size_t size) {
      Notice notice;
      EXPECT_EQ(size, sizeof notice);
      EXPECT_EQ(source_of(token), previous());
      std::memcpy(&notice, data, sizeof notice);
      const Bytes sent = pattern(notice.element, notice.element * notice.count);
      for (size_t i = 0; i < notice.count; ++i) {
        EXPECT_TRUE(holds(area(me(), i * (notice.element + 8)),
                          {&sent[i * notice.element], notice.element}));
      }
      ++notices;
    },
    GEX_FLAG_AM_MEDIUM | GEX_FLAG_AM_REPLY, 0);

TEST_F(Vis, APeerHearsOfAPutOnceAndOnlyAfterItsData) {
  notices = 0;
  unsigned sent = 0;
  for (const Notice notice : {Notice{8, 1}, {16, 20000}, {100000, 5}, {4, 0}}) {
    barrier();
    Bytes data = pattern(notice.element, notice.element * notice.count);
    const ptrdiff_t to_stride = notice.element + 8;
    const ptrdiff_t from_stride = notice.element;
    gex_VIS_SetPeerCompletionHandler(kNotice, &notice, sizeof notice, 0);
    for (const size_t offset : {size_t{0}, kShare}) {  // the second is not announced
      gex_VIS_StridedPutNBI(world(), next(), area(next(), offset), &to_stride, data.data(),
                            &from_stride, notice.element, &notice.count, 1, 0);
    }
    gex_NBI_Wait(GEX_EC_PUT, 0);
    ++sent;
    GASNET_BLOCKUNTIL(notices >= sent);
  }
  barrier();
  EXPECT_EQ(notices, sent);
}

const Handler kCounted(
    +[](gex_Token_t, void*, size_t) { ++notices; }, GEX_FLAG_AM_MEDIUM | GEX_FLAG_AM_REPLY, 0);

TEST_F(Vis, NoticesForAPeerThatDoesNotPollHoldUpTheirSenderInTheEnd) {
  if (ranks() == 1 || has_polling_threads()) GTEST_SKIP() << "it needs a peer that does not poll";
  constexpr unsigned kCount = 6000;
  std::atomic<unsigned> started = 0;
  std::jthread sender;
  notices = 0;
  while_not_polling(1, 0, [&] {
    sender = std::jthread([&] {
      const std::array<char, GEX_VIS_MAX_PEERCOMPLETION> payload = {};
      for (; started < kCount; ++started) {
        gex_VIS_SetPeerCompletionHandler(kCounted, payload.data(), payload.size(), 0);
        gex_VIS_IndexedPutNBI(world(), 1, 0, nullptr, 0, 0, nullptr, 0, 0);
      }
      gex_NBI_Wait(GEX_EC_PUT, 0);
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    EXPECT_LT(started, kCount);
  });
  if (me() == 1) GASNET_BLOCKUNTIL(notices == kCount);
  barrier();
}

TEST_F(Vis, ALonePieceIsMovedAndAnnouncedLikeAnyOther) {
  const Notice notice = {24, 1};
  Bytes data = pattern(notice.element, notice.element);
  notices = 0;
  barrier();
  const gex_Memvec_t to = {area(next()), data.size()};
  const gex_Memvec_t from = {data.data(), data.size()};
  gex_VIS_SetPeerCompletionHandler(kNotice, &notice, sizeof notice, 0);
  gex_VIS_VectorPutBlocking(world(), next(), 1, &to, 1, &from, 0);
  GASNET_BLOCKUNTIL(notices != 0);

  Bytes got(data.size());
  void* here = got.data();
  void* there = area(next(), kShare);
  gex_VIS_StridedPutBlocking(world(), next(), there, nullptr, data.data(), nullptr, data.size(),
                             nullptr, 0, 0);
  gex_VIS_IndexedGetBlocking(world(), 1, &here, got.size(), next(), 1, &there, got.size(), 0);
  EXPECT_EQ(got, data);
}

}  // namespace
}  // namespace nabe::behaviour
