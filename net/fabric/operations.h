// What the provider is given with each operation: a context, and sometimes a buffer.
// Both come from pools of fixed size, so they never move and the completion queue cannot overrun.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_rma.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace nabe::net::fabric {

inline constexpr size_t kMostTransmits = 1024;
inline constexpr size_t kMostReceives = 64;

struct Transfer;

struct Operation {
  enum class Kind : uint8_t { kReceive, kSend, kChunk };

  fi_context2 context;  // first: a completion returns its address
  Kind kind;
  uint32_t peer;
  std::byte* buffer;  // of the plugin's own, or null
  // What a message points to: with FI_ASYNC_IOV the provider reads it until the completion.
  iovec data;
  void* descriptor;
  fi_rma_iov remote;  // this and the rest: chunks only
  Transfer* transfer;
  std::byte* local;
};

// Hands out the most recently returned item, which is the likeliest to be in cache.
template <class Item>
class Pool {
 public:
  explicit Pool(size_t count) : items_(count) {
    free_.reserve(count);
    for (size_t index = count; index-- > 0;) free_.push_back(&items_[index]);
  }

  size_t capacity() const { return items_.size(); }
  size_t available() const { return free_.size(); }
  Item* take() {
    Item* item = free_.back();
    free_.pop_back();
    return item;
  }
  void give(Item* item) { free_.push_back(item); }

 private:
  std::vector<Item> items_;
  std::vector<Item*> free_;
};

}  // namespace nabe::net::fabric
