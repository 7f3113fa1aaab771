// The remote operations that wait for an answer, each under a number that travels with it.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "core/rma/service.h"

namespace nabe::rma {

class PendingOperations {
 public:
  struct Ticket {
    RemoteOperation operation;
    Rank rank = kNoRank;
    uint32_t charge = 0;
    const char* call = nullptr;
  };

  uint32_t issue(Ticket ticket) {
    const std::lock_guard lock(mutex_);
    if (vacant_.empty()) {
      vacant_.push_back(tickets_.size());
      tickets_.emplace_back();
    }
    const uint32_t number = vacant_.back();
    vacant_.pop_back();
    tickets_[number] = std::move(ticket);
    return number;
  }

  // Nothing unless `rank` owes an answer to it.
  std::optional<Ticket> redeem(uint32_t number, Rank rank) {
    const std::lock_guard lock(mutex_);
    if (number >= tickets_.size() || tickets_[number].rank != rank) return std::nullopt;
    vacant_.push_back(number);
    return std::exchange(tickets_[number], {});
  }

  // The ranks that owe an answer, each with one of the calls that asked.
  std::map<Rank, const char*> debtors() {
    const std::lock_guard lock(mutex_);
    std::map<Rank, const char*> calls;
    for (const Ticket& ticket : tickets_) {
      if (ticket.rank != kNoRank) calls.emplace(ticket.rank, ticket.call);
    }
    return calls;
  }

 private:
  std::mutex mutex_;
  std::vector<Ticket> tickets_;
  std::vector<uint32_t> vacant_;
};

}  // namespace nabe::rma
