// Contiguous put and get.
#include <cstring>
#include <numeric>

#include "tools/nabe/bench/table.h"

namespace nabe::bench {
namespace {

enum Call { kPut, kPutFlood, kPutEvent, kPutValue, kGet, kGetFlood, kGetEvent, kGetValue };

template <Call kCall>
class Copy final : public Trial {
 public:
  Copy(Workspace& workspace, size_t bytes, bool aligned)
      : workspace_(workspace),
        bytes_(bytes),
        source_offset_(aligned ? 0 : 1),
        target_offset_(aligned ? 0 : 3) {
    workspace.reset(target_offset_ + bytes + 1);
  }

  void run(uint64_t count) override {
    if (workspace_.rank != 0) return;
    gex_TM_t team = workspace_.world;
    const gex_Rank_t peer = workspace_.peer;
    std::byte* from = workspace_.source(kPuts ? 0 : peer) + source_offset_;
    std::byte* to = workspace_.target(kPuts ? peer : 0) + target_offset_;
    const size_t bytes = kCall == kPutValue || kCall == kGetValue ? kValueBytes : bytes_;
    repeat(count, [=] {
      if constexpr (kCall == kPut) {
        gex_RMA_PutBlocking(team, peer, to, from, bytes, 0);
      } else if constexpr (kCall == kPutFlood) {
        gex_RMA_PutNBI(team, peer, to, from, bytes, GEX_EVENT_DEFER, 0);
      } else if constexpr (kCall == kPutEvent) {
        gex_Event_Wait(gex_RMA_PutNB(team, peer, to, from, bytes, GEX_EVENT_DEFER, 0));
      } else if constexpr (kCall == kPutValue) {
        gex_RMA_PutBlockingVal(team, peer, to, *reinterpret_cast<gex_RMA_Value_t*>(from),
                               kValueBytes, 0);
      } else if constexpr (kCall == kGet) {
        gex_RMA_GetBlocking(team, to, peer, from, bytes, 0);
      } else if constexpr (kCall == kGetFlood) {
        gex_RMA_GetNBI(team, to, peer, from, bytes, 0);
      } else if constexpr (kCall == kGetEvent) {
        gex_Event_Wait(gex_RMA_GetNB(team, to, peer, from, bytes, 0));
      } else {
        *reinterpret_cast<gex_RMA_Value_t*>(to) =
            gex_RMA_GetBlockingVal(team, peer, from, kValueBytes, 0);
      }
    });
    gex_NBI_Wait(GEX_EC_ALL, 0);
  }

  bool verify() override {
    const gex_Rank_t me = workspace_.rank;
    const std::byte* got = workspace_.target(me) + target_offset_;
    return me != (kPuts ? workspace_.peer : 0) ||
           (std::memcmp(got, workspace_.source(me) + source_offset_, bytes_) == 0 &&
            got[bytes_] == std::byte{0});
  }

 private:
  static constexpr bool kPuts = kCall < kGet;
  static constexpr size_t kValueBytes = sizeof(gex_RMA_Value_t);

  Workspace& workspace_;
  size_t bytes_;
  size_t source_offset_;
  size_t target_offset_;
};

class RandomPuts final : public TableTrial {
 public:
  RandomPuts(Workspace& workspace, size_t bytes) : TableTrial(workspace, bytes) {}

  void run(uint64_t count) override {
    visit(count, [this](uint64_t* word, uint64_t index) {
      gex_RMA_PutNBIVal(workspace_.world, workspace_.peer, word, ~index, sizeof *word, 0);
    });
  }

  bool verify() override {
    for (uint64_t i = 0; i < visits_ && !owned().empty(); ++i) {
      if (owned()[index_of(i)] != ~index_of(i)) return false;
    }
    return true;
  }
};

class RandomGets final : public TableTrial {
 public:
  RandomGets(Workspace& workspace, size_t bytes) : TableTrial(workspace, bytes) {
    workspace.barrier();
    std::iota(owned().begin(), owned().end(), uint64_t{1});
  }

  void run(uint64_t count) override {
    uint64_t wrong = 0;
    visit(count, [&](uint64_t* word, uint64_t index) {
      wrong |= gex_RMA_GetBlockingVal(workspace_.world, workspace_.peer, word, sizeof *word, 0) ^
               (index + 1);
    });
    correct_ &= wrong == 0;
  }

  bool verify() override { return correct_; }

 private:
  bool correct_ = true;
};

template <Call kBlocking, Call kFlood, Call kEvent, Call kValue, class Random>
void add_direction(Kernels& kernels, const std::string& verb) {
  const auto add = [&](const char* suffix, const std::string& meaning, Sizes sizes, unsigned traits,
                       decltype(Kernel::make) make) {
    kernels.push_back({verb + suffix, "rma", meaning, sizes, traits | kPair, std::move(make)});
  };
  add("", "Blocking " + verb, {}, kQuick, maker<Copy<kBlocking>>(true));
  add("_flood", "Stream of implicit " + verb + "s", {}, kQuick, maker<Copy<kFlood>>(true));
  add("_event", "Non-blocking " + verb + ", then a wait", {}, 0, maker<Copy<kEvent>>(true));
  add("_unaligned", "Blocking " + verb + " between odd addresses", {}, 0,
      maker<Copy<kBlocking>>(false));
  add("_value", "Blocking " + verb + " of a value", only(sizeof(gex_RMA_Value_t)), 0,
      maker<Copy<kValue>>(true));
  add("_random", "8-byte " + verb + "s at random places in a table of this size", kTableSizes,
      kTable, maker<Random>());
}

}  // namespace

void add_memory_kernels(Kernels& kernels) {
  add_direction<kPut, kPutFlood, kPutEvent, kPutValue, RandomPuts>(kernels, "put");
  add_direction<kGet, kGetFlood, kGetEvent, kGetValue, RandomGets>(kernels, "get");
}

}  // namespace nabe::bench
