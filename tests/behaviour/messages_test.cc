// Active messages: what arrives, for every kind, argument count and way of sending.
#include <array>
#include <cstring>
#include <numeric>

#include "tests/behaviour/fixture.h"

namespace nabe::behaviour {
namespace {

using Messages = InJob;

enum class Kind { kShort, kMedium, kLong };
enum class Buffer { kFixed, kClients, kLibrarys };
enum class Reuse { kNow, kGroup, kEvent };

// The payload that goes with each argument count: either side of a slot, a cell and a packet.
constexpr std::array<size_t, 17> kSizes = {48, 0,   1,   7,    8,    16,    17,    33,   49,
                                           64, 255, 257, 4096, 4400, 20001, 65415, 65416};
constexpr size_t kLongFactor = 3;

struct Style {
  Kind kind;
  Buffer buffer;
  Reuse reuse;

  size_t size(unsigned args) const {
    if (kind == Kind::kShort) return 0;
    const bool may_be_large = kind == Kind::kLong && buffer != Buffer::kLibrarys;
    return kSizes[args] * (may_be_large && args > 14 ? kLongFactor : 1);
  }
};

Style style;
uint64_t turn = 0;
std::atomic<unsigned> requests, replies;

gex_AM_Arg_t argument(Rank sender, unsigned place) {
  return static_cast<gex_AM_Arg_t>(Random(turn << 16 | sender << 8 | place)());
}

Bytes payload(Rank sender, unsigned args, bool is_request) {
  return pattern(turn << 16 | sender << 8 | args << 1 | is_request, style.size(args));
}

uint8_t* landing(Rank receiver, Rank sender, unsigned args, bool is_request) {
  const size_t before = std::accumulate(kSizes.begin(), kSizes.begin() + args, size_t{0});
  return area(receiver, (sender * 2 + is_request) * kMiB + before * kLongFactor);
}

void receive(gex_Token_t token, void* data, size_t size, std::vector<gex_AM_Arg_t> args);

#define PARAMETER(i) , gex_AM_Arg_t a##i
#define RECEIVED(i) a##i,
#define HANDLERS(M)                                                               \
  {Handler(                                                                       \
       +[](gex_Token_t token NABE_EACH_##M(PARAMETER)) {                          \
         receive(token, nullptr, 0, {NABE_EACH_##M(RECEIVED)});                   \
       },                                                                         \
       GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQREP, M),                                \
   Handler(                                                                       \
       +[](gex_Token_t token, void* data, size_t size NABE_EACH_##M(PARAMETER)) { \
         receive(token, data, size, {NABE_EACH_##M(RECEIVED)});                   \
       },                                                                         \
       GEX_FLAG_AM_MEDLONG | GEX_FLAG_AM_REQREP, M)},
const Handler kHandlers[17][2] = {NABE_EACH_COUNT(HANDLERS)};

const Handler& handler_for(unsigned args) { return kHandlers[args][style.kind != Kind::kShort]; }

gex_AM_SrcDesc_t prepare(gex_Token_t token, Rank rank, const void* from, size_t size, void* to,
                         gex_Event_t* lc, unsigned args) {
  if (style.kind == Kind::kMedium) {
    return token ? gex_AM_PrepareReplyMedium(token, from, size, size + 99, lc, 0, args)
                 : gex_AM_PrepareRequestMedium(world(), rank, from, size, size + 99, lc, 0, args);
  }
  return token ? gex_AM_PrepareReplyLong(token, from, size, size + 99, to, lc, 0, args)
               : gex_AM_PrepareRequestLong(world(), rank, from, size, size + 99, to, lc, 0, args);
}

// A reply if there is a token. The source is spoilt as soon as the library says that it may be.
void send(gex_Token_t token, Rank rank, unsigned args) {
  Bytes data = payload(me(), args, !token);
  data.reserve(data.size() + 99);
  const void* from = data.data();
  const size_t size = data.size();
  void* to = landing(rank, me(), args, !token);
  const gex_AM_Index_t h = handler_for(args);
  const gex_TM_t tm = world();
  const Reuse reuse = token ? Reuse::kNow : style.reuse;
  gex_Event_t event = GEX_EVENT_NO_OP;
  gex_Event_t* lc = reuse == Reuse::kNow     ? GEX_EVENT_NOW
                    : reuse == Reuse::kGroup ? GEX_EVENT_GROUP
                                             : &event;
  gex_AM_SrcDesc_t sd = GEX_AM_SRCDESC_NO_OP;
  if (style.buffer == Buffer::kClients) {
    sd = prepare(token, rank, from, size, to, lc, args);
    EXPECT_EQ(gex_AM_SrcDescAddr(sd), from);
  } else if (style.buffer == Buffer::kLibrarys) {
    sd = prepare(token, rank, nullptr, size, to, nullptr, args);
    std::ranges::copy(data, static_cast<uint8_t*>(gex_AM_SrcDescAddr(sd)));
  }
  if (sd) {
    EXPECT_GE(gex_AM_SrcDescSize(sd), size);
    EXPECT_LE(gex_AM_SrcDescSize(sd), size + 99);
  }

  std::array<gex_AM_Arg_t, 16> a;
  for (unsigned i = 0; i < a.size(); ++i) a[i] = argument(me(), i);
#define SENT(i) , a[i]
#define SEND(Way, ARGS, ...)                                              \
  if (style.kind == Kind::kShort) {                                       \
    gex_AM_##Way##Short(__VA_ARGS__, h, 0 ARGS(SENT));                    \
  } else if (style.kind == Kind::kMedium && !sd) {                        \
    gex_AM_##Way##Medium(__VA_ARGS__, h, from, size, lc, 0 ARGS(SENT));   \
  } else if (style.kind == Kind::kMedium) {                               \
    gex_AM_Commit##Way##Medium(sd, h, size ARGS(SENT));                   \
  } else if (!sd) {                                                       \
    gex_AM_##Way##Long(__VA_ARGS__, h, from, size, to, lc, 0 ARGS(SENT)); \
  } else {                                                                \
    gex_AM_Commit##Way##Long(sd, h, size, to ARGS(SENT));                 \
  }
#define SEND_WITH(M)                       \
  if (args == (M) && token) {              \
    SEND(Reply, NABE_EACH_##M, token)      \
  } else if (args == (M)) {                \
    SEND(Request, NABE_EACH_##M, tm, rank) \
  }
  NABE_EACH_COUNT(SEND_WITH)

  if (reuse == Reuse::kGroup) gex_NBI_Wait(GEX_EC_AM, 0);
  if (reuse == Reuse::kEvent) gex_Event_Wait(event);
  explicit_bzero(data.data(), data.size());
}

void receive(gex_Token_t token, void* data, size_t size, std::vector<gex_AM_Arg_t> args) {
  gex_Token_Info_t info;
  EXPECT_EQ(gex_Token_Info(token, &info, GEX_TI_ALL), GEX_TI_ALL);
  const Rank sender = info.gex_srcrank;
  SCOPED_TRACE(testing::Message() << (info.gex_is_req ? "request" : "reply") << " with "
                                  << args.size() << " arguments from rank " << sender);
  EXPECT_EQ(info.gex_ep, endpoint());
  EXPECT_EQ(info.gex_entry->gex_cdata, &handler_for(args.size()));
  EXPECT_EQ(info.gex_is_long != 0, style.kind == Kind::kLong);
  for (unsigned i = 0; i < args.size(); ++i) EXPECT_EQ(args[i], argument(sender, i));
  EXPECT_EQ(size, style.size(args.size()));
  EXPECT_TRUE(holds(data, payload(sender, args.size(), info.gex_is_req)));
  if (style.kind == Kind::kLong) {
    EXPECT_EQ(data, landing(me(), sender, args.size(), info.gex_is_req));
  } else if (size != 0) {
    EXPECT_EQ(reinterpret_cast<uintptr_t>(data) % 8, 0U) << "a Medium suits any type";
  }
  if (info.gex_is_req) send(token, sender, args.size());
  ++(info.gex_is_req ? requests : replies);
}

// Every rank sends every argument count to every rank, and each request is answered in kind.
void exchange(Kind kind, Buffer buffer, Reuse reuse) {
  style = {kind, buffer, reuse};
  ++turn;
  requests = replies = 0;
  barrier();
  for (Rank distance = 0; distance < ranks(); ++distance) {
    for (unsigned args = 0; args <= gex_AM_MaxArgs(); ++args) send(nullptr, next(distance), args);
  }
  GASNET_BLOCKUNTIL(requests == 17 * ranks() && replies == 17 * ranks());
  barrier();
}

void exchange_with_each_completion(Kind kind, Buffer buffer) {
  for (const Reuse reuse : {Reuse::kNow, Reuse::kGroup, Reuse::kEvent})
    exchange(kind, buffer, reuse);
}

TEST_F(Messages, ShortsCarryTheirArguments) { exchange(Kind::kShort, Buffer::kFixed, Reuse::kNow); }

TEST_F(Messages, MediumsCarryTheirPayload) {
  exchange_with_each_completion(Kind::kMedium, Buffer::kFixed);
}

TEST_F(Messages, LongsLandInTheSegment) {
  exchange_with_each_completion(Kind::kLong, Buffer::kFixed);
}

TEST_F(Messages, NegotiatedMediumsComeFromEitherBuffer) {
  exchange_with_each_completion(Kind::kMedium, Buffer::kClients);
  exchange(Kind::kMedium, Buffer::kLibrarys, Reuse::kNow);
}

TEST_F(Messages, NegotiatedLongsComeFromEitherBuffer) {
  exchange_with_each_completion(Kind::kLong, Buffer::kClients);
  exchange(Kind::kLong, Buffer::kLibrarys, Reuse::kNow);
}

TEST_F(Messages, LimitsAreNoLowerThanGasnets) {
  EXPECT_GE(gex_AM_MaxArgs(), 16U);
  EXPECT_GE(gex_AM_MaxRequestMedium(world(), next(), GEX_EVENT_NOW, 0, 16), 65416U);
  EXPECT_GE(gex_AM_MaxReplyMedium(world(), GEX_RANK_INVALID, GEX_EVENT_NOW, 0, 16), 65416U);
  EXPECT_GE(gex_AM_MaxRequestLong(world(), me(), GEX_EVENT_NOW, 0, 16), 0x7fffffffU);
}

std::atomic<unsigned> counted;
const Handler kCount(
    +[](gex_Token_t, void*, size_t size) {
      EXPECT_EQ(size, 5U);
      ++counted;
    },
    GEX_FLAG_AM_MEDIUM | GEX_FLAG_AM_REQREP, 0);

const Handler kCancelThenReply(
    +[](gex_Token_t token) {
      EXPECT_EQ(gex_AM_CancelReplyMedium(
                    gex_AM_PrepareReplyMedium(token, nullptr, 60000, 60000, nullptr, 0, 0), 0),
                GASNET_OK);
      EXPECT_EQ(gex_AM_CancelReplyLong(
                    gex_AM_PrepareReplyLong(token, nullptr, 9, 9, nullptr, nullptr, 0, 0), 0),
                GASNET_OK);
      gex_AM_CommitReplyMedium0(gex_AM_PrepareReplyMedium(token, nullptr, 9, 999, nullptr, 0, 0),
                                kCount, 5);
    },
    GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST, 0);

TEST_F(Messages, OneToTheSendersOwnRankIsHandledBeforeTheSendReturns) {
  counted = 0;
  gex_AM_RequestMedium0(world(), me(), kCount, "12345", 5, GEX_EVENT_NOW, 0);
  EXPECT_EQ(counted, 1U);
}

TEST_F(Messages, ACancelledMessageSendsNothingAndKeepsNoRoom) {
  constexpr unsigned kTimes = 100;
  counted = 0;
  barrier();
  for (unsigned i = 0; i < kTimes; ++i) {
    gex_AM_SrcDesc_t sd =
        gex_AM_PrepareRequestMedium(world(), next(), nullptr, 60000, 60000, nullptr, 0, i % 17);
    EXPECT_EQ(gex_AM_CancelRequestMedium(sd, 0), GASNET_OK);
    sd = gex_AM_PrepareRequestLong(world(), next(), nullptr, 8, 8, area(next()), nullptr, 0, 0);
    std::memset(gex_AM_SrcDescAddr(sd), 1, 8);
    EXPECT_EQ(gex_AM_CancelRequestLong(sd, 0), GASNET_OK);
    // Committing less than was prepared must give the rest back too.
    sd = gex_AM_PrepareRequestMedium(world(), next(), nullptr, 60000, 60000, nullptr, 0, 0);
    EXPECT_EQ(gex_AM_CommitRequestMedium0_v2(sd, kCount, 5, 0), 0);
    gex_AM_RequestShort0(world(), next(), kCancelThenReply, 0);
  }
  GASNET_BLOCKUNTIL(counted >= 2 * kTimes);
  barrier();
  EXPECT_EQ(counted, 2 * kTimes);
  EXPECT_TRUE(holds(area(me()), Bytes(8)));
}

constexpr size_t kLarge = 6 * kMiB + 13;
gex_Event_t reply_event = GEX_EVENT_INVALID;

const Handler kEchoLarge(
    +[](gex_Token_t token, void* data, size_t size) {
      gex_Token_Info_t info;
      gex_Token_Info(token, &info, GEX_TI_ALL);
      EXPECT_EQ(size, kLarge);
      EXPECT_TRUE(holds(data, pattern(info.gex_is_req ? info.gex_srcrank : me(), kLarge)));
      if (info.gex_is_req) {
        // An event belongs to the thread that made it, which a polling thread would take away.
        gex_AM_ReplyLong0(token, info.gex_entry->gex_index, data, size,
                          area(info.gex_srcrank, 8 * kMiB + 1),
                          has_polling_threads() ? GEX_EVENT_NOW : &reply_event, 0);
      }
      ++counted;
    },
    GEX_FLAG_AM_LONG | GEX_FLAG_AM_REQREP, 0);

TEST_F(Messages, ALargeLongIsWholeBeforeItsHandlerRuns) {
  counted = 0;
  barrier();
  const Bytes data = pattern(me(), kLarge);
  gex_AM_RequestLong0(world(), next(), kEchoLarge, data.data(), kLarge, area(next(), 3),
                      GEX_EVENT_NOW, 0);
  GASNET_BLOCKUNTIL(counted == 2);
  gex_Event_Wait(std::exchange(reply_event, GEX_EVENT_INVALID));
}

TEST_F(Messages, ARefusedTableRegistersNoneOfItsEntries) {
  const auto function = reinterpret_cast<gex_AM_Fn_t>(+[](gex_Token_t) {});
  constexpr gex_Flags_t kFlags = GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST;
  std::array<gex_AM_Entry_t, 2> table = {{{130, function, kFlags, 0, nullptr, nullptr},
                                          {kCount, function, kFlags, 0, nullptr, nullptr}}};
  gex_System_SetVerboseErrors(0);
  EXPECT_EQ(gex_EP_RegisterHandlers(endpoint(), table.data(), 2), GASNET_ERR_BAD_ARG);
  gex_System_SetVerboseErrors(1);
  EXPECT_EQ(gex_EP_RegisterHandlers(endpoint(), table.data(), 1), GASNET_OK);
}

}  // namespace
}  // namespace nabe::behaviour
