// The hash-table example, in standard calls. In one operation every rank inserts its share of the
// keys, waits until all have landed, and then looks as many up, one at a time.
#include <array>
#include <string>
#include <unordered_map>

#include "tools/nabe/bench/workspace.h"
// GASNet wants gasnetex.h first.
#include <gasnet_coll.h>

namespace nabe::bench {
namespace {

constexpr uint32_t kKeysEach = 200;

enum Handler : gex_AM_Index_t { kOnInsert = kFirstHashTableHandler, kOnFind, kOnAnswer };

// This rank's part of the table.
struct Shard {
  gex_HSL_t lock = GEX_HSL_INITIALIZER;
  std::unordered_map<gex_AM_Arg_t, std::string> entries;
  std::atomic<uint64_t> inserted = 0;
  std::string answer;
  std::atomic<bool> answered = false;
} shard;

void on_insert(gex_Token_t /*token*/, void* value, size_t size, gex_AM_Arg_t key) {
  gex_HSL_Lock(&shard.lock);
  shard.entries[key].assign(static_cast<char*>(value), size);
  shard.inserted.store(shard.inserted + 1, std::memory_order_release);
  gex_HSL_Unlock(&shard.lock);
}

void on_find(gex_Token_t token, gex_AM_Arg_t key) {
  gex_HSL_Lock(&shard.lock);
  std::string value = shard.entries[key];
  gex_HSL_Unlock(&shard.lock);
  gex_AM_ReplyMedium0(token, kOnAnswer, value.data(), value.size(), GEX_EVENT_NOW, 0);
}

void on_answer(gex_Token_t /*token*/, void* value, size_t size) {
  shard.answer.assign(static_cast<char*>(value), size);
  shard.answered.store(true, std::memory_order_release);
}

class HashTable final : public Trial {
 public:
  HashTable(Workspace& workspace, size_t /*bytes*/) : workspace_(workspace) {
    shard.entries.clear();
    shard.inserted = 0;
  }

  void run(uint64_t count) override {
    repeat(count, [this] {
      ++rounds_;
      for (uint32_t i = 0; i < kKeysEach; ++i) insert(key_of(workspace_.rank, i));
      await_insertions();
      for (uint32_t i = 0; i < kKeysEach; ++i) {
        const gex_AM_Arg_t key = key_of((workspace_.rank + i) % workspace_.size, i);
        right_ &= find(key) == value_of(key);
      }
      workspace_.barrier();
    });
  }
  bool verify() override { return right_; }

 private:
  static gex_AM_Arg_t key_of(gex_Rank_t rank, uint32_t i) {
    return static_cast<gex_AM_Arg_t>(rank * kKeysEach + i);
  }
  std::string value_of(gex_AM_Arg_t key) const { return std::to_string(key + rounds_); }
  gex_Rank_t owner(gex_AM_Arg_t key) const { return (scatter(key) >> 32) % workspace_.size; }

  void insert(gex_AM_Arg_t key) const {
    std::string value = value_of(key);
    gex_AM_RequestMedium1(workspace_.world, owner(key), kOnInsert, value.data(), value.size(),
                          GEX_EVENT_NOW, 0, key);
  }
  void await_insertions() const {
    for (uint64_t all = 0; all != rounds_ * kKeysEach * workspace_.size;) {
      gasnet_AMPoll();
      uint64_t here = shard.inserted;
      gex_Event_Wait(gex_Coll_ReduceToAllNB(workspace_.world, &all, &here, GEX_DT_U64, sizeof here,
                                            1, GEX_OP_ADD, nullptr, nullptr, 0));
    }
  }
  const std::string& find(gex_AM_Arg_t key) const {
    shard.answered.store(false, std::memory_order_relaxed);
    gex_AM_RequestShort1(workspace_.world, owner(key), kOnFind, 0, key);
    GASNET_BLOCKUNTIL(shard.answered);
    return shard.answer;
  }

  Workspace& workspace_;
  uint64_t rounds_ = 0;
  bool right_ = true;
};

}  // namespace

void register_hash_table_handlers(gex_EP_t endpoint) {
  std::array table = {handler_entry(kOnInsert, on_insert, GEX_FLAG_AM_MEDIUM, 1),
                      handler_entry(kOnFind, on_find, GEX_FLAG_AM_SHORT, 1),
                      handler_entry(kOnAnswer, on_answer, GEX_FLAG_AM_MEDIUM)};
  gex_EP_RegisterHandlers(endpoint, table.data(), table.size());
}

void add_hash_table_kernels(Kernels& kernels) {
  kernels.push_back({"program_hash_table", "program",
                     "A round of the hash-table example: each rank inserts and finds 200 keys",
                     only(0), 0, maker<HashTable>()});
}

}  // namespace nabe::bench
