// Times the same work through the C++ API and through the GASNet-EX calls, on two ranks.
// The two take turns, so that a change in the machine's load affects both.
#include <nabe/nabe.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>

namespace {

enum : gex_AM_Index_t { kCount = GEX_AM_INDEX_BASE, kPing, kCountBytes };

uint64_t counted = 0;

void count(gex_Token_t /*token*/, gex_AM_Arg_t a, gex_AM_Arg_t b) { counted += a + b; }
void ping(gex_Token_t token, gex_AM_Arg_t a, gex_AM_Arg_t b) {
  gex_AM_ReplyShort2(token, kCount, 0, a, b);
}
void read_each_line(std::span<const char> bytes) {
  for (size_t at = 0; at < bytes.size(); at += 64) counted += bytes[at];
}
void count_bytes(gex_Token_t /*token*/, void* bytes, size_t size) {
  read_each_line({static_cast<const char*>(bytes), size});
}

template <class Step>
[[gnu::noinline]] double nanoseconds(int steps, bool mine, Step step) {
  nabe::world().barrier();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; mine && i < steps; ++i) step(i);
  nabe::quiesce();
  return (std::chrono::steady_clock::now() - start) /
         std::chrono::duration<double, std::nano>(steps);
}

template <class C, class Cxx>
void compare(const char* name, int steps, bool mine, const C& c, const Cxx& cxx) {
  std::array<std::array<double, 21>, 2> times = {};
  for (size_t i = 0; i < times[0].size(); ++i) {
    times[0][i] = nanoseconds(steps, mine, c);
    times[1][i] = nanoseconds(steps, mine, cxx);
  }
  for (auto& each : times) std::ranges::sort(each);
  if (nabe::rank() != 0) return;
  std::printf("%-18s %8.2f %8.2f %+6.0f%%\n", name, times[0][10], times[1][10],
              100 * (times[1][10] / times[0][10] - 1));
}

void compare_messages(gex_TM_t tm, bool first) {
  const auto entry = [](gex_AM_Index_t index, auto* function, gex_Flags_t kind, unsigned args) {
    const gex_Flags_t flags = kind | GEX_FLAG_AM_REQREP;
    return gex_AM_Entry_t{index, reinterpret_cast<gex_AM_Fn_t>(function), flags, args, {}, {}};
  };
  std::array table = {entry(kCount, count, GEX_FLAG_AM_SHORT, 2),
                      entry(kPing, ping, GEX_FLAG_AM_SHORT, 2),
                      entry(kCountBytes, count_bytes, GEX_FLAG_AM_MEDIUM, 0)};
  gex_EP_RegisterHandlers(gex_TM_QueryEP(tm), table.data(), table.size());
  const nabe::Handler counter([](int a, int b) { counted += a + b; });
  const nabe::Handler pinger([&](nabe::Token token, int a, int b) { counter.reply(token, a, b); });
  const nabe::Handler sizer([](std::span<const char> bytes) { read_each_line(bytes); });

  compare(
      "message round trip", 10000, first,
      [&](int i) {
        counted = 0;
        gex_AM_RequestShort2(tm, 1, kPing, 0, i, 1);
        GASNET_BLOCKUNTIL(counted != 0);
      },
      [&](int i) {
        counted = 0;
        pinger.send(1, i, 1);
        nabe::wait_until([] { return counted != 0; });
      });
  compare(
      "message flood", 200000, first, [&](int i) { gex_AM_RequestShort2(tm, 1, kCount, 0, i, 1); },
      [&](int i) { counter.send(1, i, 1); });
  for (const size_t size : {32, 1024}) {
    const std::vector<char> bytes(size);
    compare(
        size == 32 ? "32-byte flood" : "1024-byte flood", 100000, first,
        [&](int) {
          gex_AM_RequestMedium0(tm, 1, kCountBytes, bytes.data(), size, GEX_EVENT_NOW, 0);
        },
        [&](int) { sizer.send(1, bytes); });
  }
}

void compare_memory(gex_TM_t tm, bool first) {
  const nabe::RemoteSpan<uint64_t> span = nabe::segment<uint64_t>(nabe::size() - 1);
  const nabe::Rank peer = span.rank();
  uint64_t* const words = span.address();
  std::vector<uint64_t> buffer(128);
  gex_AD_t domain = nullptr;
  gex_AD_Create(&domain, tm, GEX_DT_U64, GEX_OP_FADD, 0);
  compare(
      "8-byte put", 1000000, first,
      [=](uint64_t i) { gex_RMA_PutBlocking(tm, peer, words + i % 64, &i, 8, 0); },
      [=](uint64_t i) { nabe::RemoteRef(peer, words + i % 64).put(i); });
  compare(
      "  with index check", 1000000, first,
      [=](uint64_t i) { gex_RMA_PutBlocking(tm, peer, words + i % 64, &i, 8, 0); },
      [=](uint64_t i) { span[i % 64].put(i); });
  compare(
      "8-byte get", 1000000, first,
      [=](uint64_t i) { gex_RMA_GetBlocking(tm, &counted, peer, words + i % 64, 8, 0); },
      [=](uint64_t i) { counted = nabe::RemoteRef(peer, words + i % 64).get(); });
  compare(
      "1024-byte put", 200000, first,
      [&](int) {
        gex_Event_Wait(
            gex_RMA_PutNB(tm, peer, words, buffer.data(), buffer.size() * 8, GEX_EVENT_DEFER, 0));
      },
      [&](int) { span.put_async(buffer).wait(); });
  compare(
      "fetch and add", 500000, first,
      [=](int) {
        gex_Event_Wait(gex_AD_OpNB_U64(domain, &counted, peer, words, GEX_OP_FADD, 1, 0,
                                       GEX_FLAG_AD_ACQ | GEX_FLAG_AD_REL));
      },
      [=](int) { counted = span[0].fetch_add(1); });
}

}  // namespace

int main() {
  const nabe::Job job({.ranks = 2});
  const nabe::Team world = nabe::world();
  gex_TM_t tm = world.handle();
  if (world.rank() == 0) std::printf("%-18s %8s %8s\n", "median ns", "C", "C++");
  compare_messages(tm, world.rank() == 0);
  compare_memory(tm, world.rank() == 0);
  compare(
      "barrier", 10000, true, [=](int) { gex_Event_Wait(gex_Coll_BarrierNB(tm, 0)); },
      [=](int) { world.barrier(); });
  compare(
      "all-reduce", 10000, true,
      [=](int i) {
        gex_Event_Wait(
            gex_Coll_ReduceToAllNB(tm, &i, &i, GEX_DT_I32, 4, 1, GEX_OP_ADD, nullptr, nullptr, 0));
      },
      [=](int i) { counted = world.all_reduce(i); });
}
