// The remote operations that wait for an answer, each under a number that travels with it.
// Any thread may add or remove one, and takes a lock only to make the table larger.
#pragma once

#include <tbb/concurrent_vector.h>

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "core/ops/rma/servers.h"
#include "core/progress/event.h"

namespace nabe::rma {

struct RemoteOperation {
  Service service;
  size_t answer_size = 0;
  Counter* done = nullptr;
  std::function<void(Bytes answer)> take = {};  // runs on any thread, before `done` falls
};

class PendingOperations {
 public:
  struct Entry {
    RemoteOperation operation;
    Rank rank = kNoRank;
    size_t size = 0;  // of the request and the answer
    const char* call = nullptr;
  };

  uint32_t add(Entry&& entry) {
    const uint32_t number = take_vacant();
    Row& row = rows_[number];
    row.operation = std::move(entry.operation);
    row.size = entry.size;
    row.call = entry.call;
    row.rank.store(entry.rank, std::memory_order_release);
    return number;
  }

  // Nothing unless `rank` owes an answer to it.
  std::optional<Entry> remove(uint32_t number, Rank rank) {
    if (number >= size_) return std::nullopt;
    Row& row = rows_[number];
    if (row.rank.load(std::memory_order_acquire) != rank) return std::nullopt;  // pairs with add()
    row.rank.store(kNoRank, std::memory_order_relaxed);
    std::optional<Entry> entry(std::in_place, std::move(row.operation), rank, row.size, row.call);
    vacate(number, row);
    return entry;
  }

  // The ranks that owe an answer, each with one of the calls that asked.
  std::map<Rank, const char*> awaited() const {
    std::map<Rank, const char*> calls;
    for (uint32_t number = 0; number < size_; ++number) {
      if (const Rank rank = rows_[number].rank; rank != kNoRank)
        calls.emplace(rank, rows_[number].call);
    }
    return calls;
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Row {
    RemoteOperation operation;
    size_t size = 0;
    Observed<const char*> call;
    std::atomic<Rank> rank = kNoRank;
    Observed<uint32_t> next_vacant;
  };
  // The first vacant row. The count of changes tells one that has been taken and put back.
  struct alignas(uint64_t) Head {
    uint32_t number;
    uint32_t changes;
  };

  uint32_t take_vacant() {
    // The acquires pair with the release in vacate().
    for (Head head = vacant_.load(std::memory_order_acquire); head.number != kNone;) {
      if (vacant_.compare_exchange_weak(head, {rows_[head.number].next_vacant, head.changes + 1},
                                        std::memory_order_acquire)) {
        return head.number;
      }
    }
    const std::lock_guard lock(growing_);
    rows_.grow_by(1);
    return size_++;
  }
  void vacate(uint32_t number, Row& row) {
    Head head = vacant_.load(std::memory_order_relaxed);
    do {
      row.next_vacant = head.number;
    } while (!vacant_.compare_exchange_weak(head, {number, head.changes + 1},
                                            std::memory_order_release, std::memory_order_relaxed));
  }

  tbb::concurrent_vector<Row> rows_;
  std::atomic<uint32_t> size_ = 0;  // of the rows that have been built
  std::atomic<Head> vacant_ = Head{kNone, 0};
  std::mutex growing_;
};

}  // namespace nabe::rma
