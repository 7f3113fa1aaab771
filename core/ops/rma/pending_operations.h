// The remote operations that wait for an answer, each under a number that travels with it.
#pragma once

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

  uint32_t add(Entry entry) {
    const std::lock_guard lock(mutex_);
    if (vacant_.empty()) {
      vacant_.push_back(entries_.size());
      entries_.emplace_back();
    }
    const uint32_t number = vacant_.back();
    vacant_.pop_back();
    entries_[number] = std::move(entry);
    return number;
  }

  // Nothing unless `rank` owes an answer to it.
  std::optional<Entry> remove(uint32_t number, Rank rank) {
    const std::lock_guard lock(mutex_);
    if (number >= entries_.size() || entries_[number].rank != rank) return std::nullopt;
    vacant_.push_back(number);
    return std::exchange(entries_[number], {});
  }

  // The ranks that owe an answer, each with one of the calls that asked.
  std::map<Rank, const char*> awaited() {
    const std::lock_guard lock(mutex_);
    std::map<Rank, const char*> calls;
    for (const Entry& entry : entries_) {
      if (entry.rank != kNoRank) calls.emplace(entry.rank, entry.call);
    }
    return calls;
  }

 private:
  std::mutex mutex_;
  std::vector<Entry> entries_;
  std::vector<uint32_t> vacant_;
};

}  // namespace nabe::rma
