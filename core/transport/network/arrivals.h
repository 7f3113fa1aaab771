// One channel's active messages, between their arrival and their handlers. The senders' credit
// bounds them. They lie in blocks that are used again, so a packet costs no allocation. One thread
// at a time adds, and any number take.
#pragma once

#include <tbb/concurrent_queue.h>

#include <algorithm>
#include <list>
#include <memory>

#include "core/transport/network/packet.h"

namespace nabe::network {

class Arrivals {
 public:
  // The records that came in one packet.
  struct Batch {
    Rank source = kNoRank;
    std::span<std::byte> records;
    std::atomic<uint32_t>* block_users = nullptr;
  };

  // Room for `bytes` of records, which is aligned for any type.
  Batch reserve(Rank source, size_t bytes) {
    if (blocks_.empty() || used_ + bytes > kBlockSize) begin_block();
    Block& block = blocks_.back();
    ++block.users;
    return {source, {block.bytes.get() + std::exchange(used_, used_ + bytes), bytes}, &block.users};
  }
  void add(const Batch& filled, uint64_t messages) {
    messages_ += messages;
    batches_.push(filled);
  }

  size_t batches() const { return batches_.unsafe_size(); }  // roughly
  bool take(Batch& batch) { return batches_.try_pop(batch); }
  void finish(const Batch& handled, uint64_t messages) {
    --*handled.block_users;
    messages_ -= messages;
  }
  uint64_t messages() const { return messages_; }

 private:
  static constexpr size_t kBlockSize = 2 * kMaxPacket;
  static constexpr size_t kMostKept = 16;
  static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= kAlignment);

  struct Block {
    std::unique_ptr<std::byte[]> bytes = std::make_unique_for_overwrite<std::byte[]>(kBlockSize);
    std::atomic<uint32_t> users = 0;  // batches that have not been finished
  };

  // Blocks are finished in about the order that they were filled.
  void begin_block() {
    while (blocks_.size() > kMostKept && blocks_.front().users == 0) blocks_.pop_front();
    const auto is_free = [](const Block& block) { return block.users == 0; };
    if (const auto found = std::ranges::find_if(blocks_, is_free); found != blocks_.end()) {
      blocks_.splice(blocks_.end(), blocks_, found);
    } else {
      blocks_.emplace_back();
    }
    used_ = 0;
  }

  std::list<Block> blocks_;  // the last is being filled
  size_t used_ = 0;
  tbb::concurrent_queue<Batch> batches_;
  std::atomic<uint64_t> messages_ = 0;
};

}  // namespace nabe::network
