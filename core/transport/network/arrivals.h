// One channel's active messages, between their arrival and their handlers. The senders' credit
// bounds them. They lie in blocks that are used again, so a packet costs no allocation. One thread
// at a time adds, and any number take.
#pragma once

#include <tbb/concurrent_queue.h>

#include <memory>

#include "core/transport/network/packet.h"

namespace nabe::network {

class Arrivals {
 public:
  // The records that came in one packet.
  struct Batch {
    Rank source = kNoRank;
    std::span<std::byte> records;
    std::shared_ptr<void> block;  // keeps them
  };

  // Room for `bytes` of records, which is aligned for any type.
  Batch reserve(Rank source, size_t bytes) {
    if (!block_ || used_ + bytes > sizeof(Block)) begin_block();
    return {source, std::span(block_->bytes).subspan(std::exchange(used_, used_ + bytes), bytes),
            block_};
  }
  void add(Batch filled, uint64_t messages) {
    messages_ += messages;
    batches_.push(std::move(filled));
  }

  size_t batches() const { return batches_.unsafe_size(); }  // roughly
  bool take(Batch& batch) { return batches_.try_pop(batch); }
  void note_handled(uint64_t messages) { messages_ -= messages; }
  uint64_t messages() const { return messages_; }

 private:
  static constexpr size_t kMostSpare = 16;

  struct alignas(kAlignment) Block {
    std::array<std::byte, 2 * kMaxPacket> bytes;
  };

  void begin_block() {
    block_.reset();
    std::unique_ptr<Block> block;
    if (!spare_.try_pop(block)) block = std::make_unique_for_overwrite<Block>();
    block_.reset(block.release(), [this](Block* finished) {
      std::unique_ptr<Block> owned(finished);
      if (spare_.unsafe_size() < kMostSpare) spare_.push(std::move(owned));
    });
    used_ = 0;
  }

  tbb::concurrent_queue<std::unique_ptr<Block>> spare_;  // first, so that it ends last
  std::shared_ptr<Block> block_;
  size_t used_ = 0;
  tbb::concurrent_queue<Batch> batches_;
  std::atomic<uint64_t> messages_ = 0;
};

}  // namespace nabe::network
