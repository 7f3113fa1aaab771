// AM-2 as a program sees it. Each case has endpoints of its own, mapped in rank order.
#include <amudp_spmd.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>
#include <numeric>
#include <vector>

namespace {

enum : handler_t { kCount = 1, kAnswer, kUnset, kFirstOfFamily = 100 };

struct Return {
  int status;
  op_t opcode;
  handler_t handler;
  bool operator==(const Return&) const = default;
};

int counted = 0;
std::vector<Return> returns;

int me() { return AMX_SPMDMyProc(); }
int ranks() { return AMX_SPMDNumProcs(); }
int next() { return (me() + 1) % ranks(); }
int previous() { return (me() + ranks() - 1) % ranks(); }

void count(void* /*token*/) { ++counted; }

void note_return(int status, op_t opcode, void* token) {
  handler_t handler = 0;
  amx_category_t category = amx_Short;
  int is_request = 0;
  AMX_GetTokenInfo(token, &handler, &category, &is_request);
  EXPECT_EQ(opcode, (is_request ? AM_REQUEST_M : AM_REPLY_M) + category);
  EXPECT_EQ(AM_Reply0(token, kCount), AM_ERR_RESOURCE);
  returns.push_back({status, opcode, handler});
}

// A bundle with one endpoint. Collective.
struct Port {
  Port() {
    en_t name;
    AM_AllocateBundle(AM_SEQ, &bundle);
    AM_AllocateEndpoint(bundle, &ep, &name);
    AM_SetTag(ep, tag_of(me()));
    AM_SetSeg(ep, segment.data(), segment.size());
    AM_SetHandler(ep, 0, note_return);
    AM_SetHandler(ep, kCount, count);
    std::vector<en_t> names(ranks());
    AMX_SPMDAllGather(&name, names.data(), sizeof name);
    for (int rank = 0; rank < ranks(); ++rank) AM_Map(ep, rank, names[rank], tag_of(rank));
  }
  Port(const Port&) = delete;
  ~Port() {
    AMX_SPMDBarrier();
    EXPECT_EQ(AM_FreeBundle(bundle), AM_OK);
  }

  static tag_t tag_of(int rank) { return (tag_t{7} << 40) + rank; }

  template <class Done>
  void poll_until(Done done) {
    while (!done()) {
      AM_SetEventMask(bundle, AM_NOTEMPTY);
      AM_WaitSema(bundle);
      AM_Poll(bundle);
    }
  }

  eb_t bundle = nullptr;
  ep_t ep = nullptr;
  std::vector<char> segment = std::vector<char>(4 * size_t{AM_MaxLong()});
};

class Am2 : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    char name[] = "am2_test";
    char* words[] = {name, nullptr};
    char** argv = words;
    int argc = 1;
    EXPECT_EQ(AMX_SPMDStartup(&argc, &argv, 0, &job_id, &job_bundle, &job_ep), AM_OK);
    AMX_VerboseErrors = 0;
  }
  void SetUp() override {
    counted = 0;
    returns.clear();
  }

  static inline uint64_t job_id;
  static inline eb_t job_bundle;
  static inline ep_t job_ep;
};

TEST_F(Am2, StartUpConnectsEveryRankAndTheBarrierPolls) {
  std::vector<uint64_t> ids(ranks());
  AM_SetHandler(
      job_ep, kCount, +[](void* token) {
        int source = -1;
        EXPECT_EQ(AMX_GetSourceId(token, &source), AM_OK);
        counted += source + 1;
      });
  AMX_SPMDAllGather(&job_id, ids.data(), sizeof job_id);
  EXPECT_EQ(ids, std::vector(ranks(), job_id));
  // More than a queue holds, so rank 0 must take them while it waits in the barrier.
  for (int i = 0; i < 5000; ++i) AM_Request0(job_ep, 0, kCount);
  AMX_SPMDBarrier();
  const int expected = me() == 0 ? 5000 * ranks() * (ranks() + 1) / 2 : 0;
  while (counted < expected) AM_Poll(job_bundle);
  EXPECT_EQ(counted, expected);
}

// The families: a request of each category is echoed by a reply of the same one.
Port* echoing = nullptr;

std::vector<char> payload_for(size_t args) {
  std::vector<char> bytes(args == 16 ? AM_MaxLong() : args * args * args);
  std::iota(bytes.begin(), bytes.end(), static_cast<char>(args));
  return bytes;
}
size_t offset_for(size_t args, bool is_request) {
  return (is_request ? 0 : 2 * AM_MaxLong()) + args * args * args * args / 2 + args;
}

void echo(void* token, void* data, size_t size, const std::vector<int32_t>& a) {
  handler_t h = 0;
  amx_category_t category = amx_Short;
  int is_request = 0;
  int source = -1;
  tag_t tag = 0;
  ep_t ep = nullptr;
  AMX_GetTokenInfo(token, &h, &category, &is_request);
  AMX_GetSourceId(token, &source);
  AM_GetMsgTag(token, &tag);
  AM_GetDestEndpoint(token, &ep);
  EXPECT_EQ(source, is_request ? previous() : next());
  EXPECT_EQ(tag, Port::tag_of(me()));
  EXPECT_EQ(ep, echoing->ep);
  for (size_t i = 0; i < a.size(); ++i) EXPECT_EQ(a[i], -1000 * static_cast<int>(i) - 1);
  auto* bytes = static_cast<char*>(data);
  EXPECT_TRUE(category == amx_Short || std::vector(bytes, bytes + size) == payload_for(a.size()));
  EXPECT_TRUE(category != amx_Long || data == &echoing->segment[offset_for(a.size(), is_request)]);
  ++counted;
#define ECHOED(i) , a[i]
#define REPLY(M)                                                                                  \
  if (is_request && a.size() == (M)) {                                                            \
    EXPECT_EQ(category == amx_Short    ? AM_Reply##M(token, h NABE_EACH_##M(ECHOED))              \
              : category == amx_Medium ? AM_ReplyI##M(token, h, data, size NABE_EACH_##M(ECHOED)) \
                                       : AM_ReplyXfer##M(token, offset_for(M, false), h, data,    \
                                                         size NABE_EACH_##M(ECHOED)),             \
              AM_OK);                                                                             \
  }
  NABE_EACH_COUNT(REPLY)
  EXPECT_EQ(AM_Reply0(token, kCount), AM_ERR_RESOURCE) << "a second reply, or a reply's";
}

TEST_F(Am2, EveryFamilyCarriesItsArgumentsAndData) {
  Port port;
  echoing = &port;
#define RECEIVED(i) _a##i,
#define SET_HANDLERS(M)                                                                   \
  AM_SetHandler(port.ep, kFirstOfFamily + 2 * (M), (+[](void* token NABE_PARAMETERS(M)) { \
                  echo(token, nullptr, 0, {NABE_EACH_##M(RECEIVED)});                     \
                }));                                                                      \
  AM_SetHandler(port.ep, kFirstOfFamily + 2 * (M) + 1,                                    \
                (+[](void* token, void* data, size_t size NABE_PARAMETERS(M)) {           \
                  echo(token, data, size, {NABE_EACH_##M(RECEIVED)});                     \
                }));
  NABE_EACH_COUNT(SET_HANDLERS)
  // Once straight from the queue, and once through the pool.
  for (const bool blocking : {false, true}) {
    counted = 0;
    AMX_SPMDBarrier();
#define SENT(i) , -1000 * (i) - 1
#define SEND(M)                                                                                   \
  {                                                                                               \
    const std::vector<char> data = payload_for(M);                                                \
    const handler_t h = kFirstOfFamily + 2 * (M);                                                 \
    AM_Request##M(port.ep, next(), h NABE_EACH_##M(SENT));                                        \
    AM_RequestI##M(port.ep, next(), h + 1, data.data(), data.size() NABE_EACH_##M(SENT));         \
    (blocking ? AM_RequestXfer##M : AM_RequestXferAsync##M)(port.ep, next(), offset_for(M, true), \
                                                            h + 1, data.data(),                   \
                                                            data.size() NABE_EACH_##M(SENT));     \
  }
    NABE_EACH_COUNT(SEND)
    const auto done = [] { return counted == 17 * 3 * 2; };
    if (blocking) port.poll_until(done);
    while (!done()) AM_Poll(port.bundle);
    AMX_SPMDBarrier();
  }
  amx_stats_t stats;
  amx_stats_t sum = AMX_initial_stats;
  AMX_GetEndpointStatistics(port.ep, &stats);
  for (int i = 0; i < 2; ++i) AMX_AggregateStatistics(&sum, &stats);
  EXPECT_EQ(stats.RequestsSent[amx_Long], 34U);
  EXPECT_EQ(stats.ReplyDataBytesSent[amx_Short], 2U * 4 * (16 * 17 / 2));
  EXPECT_EQ(sum.RepliesReceived[amx_Medium], 68U);
  EXPECT_NE(std::strstr(AMX_DumpStatistics(nullptr, &sum, 1), " 68\n"), nullptr);
}

TEST_F(Am2, ARequestThatCannotBeDeliveredComesBackToHandlerZero) {
  Port port;
  const std::vector<char> data(8, 'x');
  const size_t end = port.segment.size();
  const auto expect_return = [&](int sent, const Return& expected) {
    EXPECT_EQ(sent, AM_OK);
    port.poll_until([] { return !returns.empty(); });
    EXPECT_TRUE(returns == std::vector{expected}) << "status " << returns[0].status;
    returns.clear();
  };
  const auto transfer = [&](uintptr_t offset) {
    return AM_RequestXfer0(port.ep, next(), offset, kCount, data.data(), data.size());
  };
  expect_return(AM_Request1(port.ep, next(), kUnset, 5), {EBADHANDLER, AM_REQUEST_M, kUnset});
  expect_return(AM_RequestI0(port.ep, next(), 0, "a", 1), {EBADHANDLER, AM_REQUEST_IM, 0});
  expect_return(transfer(end - 7), {EBADLENGTH, AM_REQUEST_XFER_M, kCount});
  expect_return(transfer(end), {EBADSEGOFF, AM_REQUEST_XFER_M, kCount});
  expect_return(transfer(UINTPTR_MAX - 3), {EBADSEGOFF, AM_REQUEST_XFER_M, kCount});
  AMX_SetTranslationTag(port.ep, next(), Port::tag_of(next()) ^ tag_t{1} << 63);
  expect_return(transfer(0), {EBADTAG, AM_REQUEST_XFER_M, kCount});

  ep_t freed = nullptr;
  en_t name;
  std::vector<en_t> names(ranks());
  AM_AllocateEndpoint(port.bundle, &freed, &name);
  AM_FreeEndpoint(freed);
  AMX_SPMDAllGather(&name, names.data(), sizeof name);
  int index = 0;
  AM_MapAny(port.ep, &index, names[next()], AM_ALL);
  expect_return(AM_Request0(port.ep, index, kCount), {EBADENDPOINT, AM_REQUEST_M, kCount});
  EXPECT_EQ(counted, 0);
  EXPECT_TRUE(port.segment == std::vector<char>(end));
}

TEST_F(Am2, AReplyThatCannotBeDeliveredComesBackToTheReplier) {
  Port port;
  AM_SetHandler(port.ep, kAnswer, +[](void* token) { AM_ReplyI0(token, kUnset, "a", 1); });
  AMX_SPMDBarrier();
  AM_Request0(port.ep, next(), kAnswer);
  port.poll_until([] { return !returns.empty(); });
  EXPECT_TRUE((returns == std::vector<Return>{{EBADHANDLER, AM_REPLY_IM, kUnset}}));
}

TEST_F(Am2, ThePollThatRunsARanksOwnRequestAlsoRunsItsReply) {
  Port port;
  static bool answered;
  AM_SetHandler(
      port.ep, kAnswer, +[](void* token) { answered = AM_Reply0(token, kCount) == AM_OK; });
  for (int i = 1; i <= 200; ++i) {
    answered = false;
    AM_Request0(port.ep, me(), kAnswer);
    // NOLINTNEXTLINE(bugprone-infinite-loop): a handler sets it.
    while (!answered) AM_Poll(port.bundle);
    EXPECT_EQ(counted, i);
  }
}

TEST_F(Am2, TheTagsAllAndNoneAcceptEverythingAndNothing) {
  Port port;
  AM_SetTag(port.ep, AM_ALL);
  AM_Request0(port.ep, me(), kCount);
  port.poll_until([] { return counted == 1; });
  AM_SetTag(port.ep, AM_NONE);
  AMX_SetTranslationTag(port.ep, me(), AM_NONE);
  AM_Request0(port.ep, me(), kCount);
  port.poll_until([] { return !returns.empty(); });
  EXPECT_EQ(returns[0].status, EBADTAG);
}

TEST_F(Am2, OnlyThePolledBundleRunsHandlersAndAMovedEndpointKeepsItsMessages) {
  Port first;
  Port second;
  en_t name;
  int index = 0;
  AM_GetTranslationName(first.ep, me(), &name);
  AM_MapAny(second.ep, &index, name, Port::tag_of(me()));
  AM_Request0(second.ep, index, kCount);
  AM_SetEventMask(first.bundle, AM_NOTEMPTY);
  EXPECT_EQ(AM_WaitSema(first.bundle), AM_OK);
  AM_Poll(second.bundle);
  EXPECT_EQ(counted, 0);
  EXPECT_EQ(AM_MoveEndpoint(first.ep, first.bundle, second.bundle), AM_OK);
  AM_Poll(first.bundle);
  EXPECT_EQ(counted, 0);
  AM_Poll(second.bundle);
  EXPECT_EQ(counted, 1);
}

TEST_F(Am2, ABundleThatIsNeverPolledRefusesMoreThanItsPoolHolds) {
  Port polled;
  Port ignored;
  if (me() != 0) return;
  en_t name;
  int index = 0;
  AM_GetTranslationName(ignored.ep, me(), &name);
  AM_MapAny(polled.ep, &index, name, Port::tag_of(me()));
  for (int i = 0; i < 2000 && returns.empty(); ++i) {
    AM_RequestI0(polled.ep, index, kCount, polled.segment.data(), AM_MaxMedium());
    AM_Poll(polled.bundle);
  }
  ASSERT_FALSE(returns.empty());
  EXPECT_EQ(returns[0].status, ECONGESTION);
  EXPECT_EQ(counted, 0);
}

TEST_F(Am2, WaitSemaSleepsUntilAMessageArrives) {
  if (ranks() == 1) GTEST_SKIP() << "it needs a peer";
  Port port;
  if (me() == 0) {
    usleep(300'000);
    for (int rank = 1; rank < ranks(); ++rank) AM_Request0(port.ep, rank, kCount);
    return;
  }
  const auto sleeps = [] {
    rusage usage = {};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  const auto before = sleeps();
  int mask = AM_NOTEMPTY;
  AM_SetEventMask(port.bundle, mask);
  EXPECT_EQ(AM_WaitSema(port.bundle), AM_OK);
  EXPECT_GT(sleeps(), before);
  AM_GetEventMask(port.bundle, &mask);
  EXPECT_EQ(mask, AM_NOEVENTS);
  AM_Poll(port.bundle);
  EXPECT_EQ(counted, 1);
}

TEST_F(Am2, BadArgumentsAreRefused) {
  Port port;
  en_t name;
  eb_t bundle = nullptr;
  AM_GetTranslationName(port.ep, 0, &name);
  EXPECT_EQ(AM_Request0(nullptr, 0, kCount), AM_ERR_BAD_ARG);
  EXPECT_EQ(AM_Request0(port.ep, ranks(), kCount), AM_ERR_BAD_ARG);
  EXPECT_EQ(AM_Request0(port.ep, -1, kCount), AM_ERR_BAD_ARG);
  EXPECT_EQ(AM_RequestI0(port.ep, 0, kCount, nullptr, 1), AM_ERR_BAD_ARG);
  EXPECT_EQ(AM_RequestXfer0(port.ep, 0, 0, kCount, port.segment.data(), AM_MaxLong() + 1),
            AM_ERR_BAD_ARG);
  EXPECT_EQ(AM_Map(port.ep, 0, name, 5), AM_ERR_IN_USE);
  EXPECT_EQ(AM_Map(port.ep, 256, name, 5), AM_ERR_BAD_ARG);
  EXPECT_EQ(AM_Map(port.ep, 255, en_t{}, 5), AM_ERR_BAD_ARG);
  EXPECT_EQ(AM_SetNumTranslations(port.ep, 300), AM_OK);
  EXPECT_EQ(AM_Map(port.ep, 299, name, 5), AM_OK);
  EXPECT_EQ(AM_SetNumTranslations(port.ep, 299), AM_ERR_RESOURCE);
  EXPECT_EQ(AM_UnMap(port.ep, 299), AM_OK);
  EXPECT_NE(AM_GetTranslationInuse(port.ep, 299), AM_OK);
  EXPECT_EQ(AM_SetNumTranslations(port.ep, -1), AM_ERR_RESOURCE);
  EXPECT_EQ(AM_WaitSema(port.bundle), AM_ERR_BAD_ARG);
  EXPECT_EQ(AM_AllocateBundle(AM_PAR, &bundle), AM_ERR_RESOURCE);
}

}  // namespace
