// A hash table of strings, spread over the ranks. A key lives on the rank that its hash picks, and
// active messages do the work there. Creating and destroying a table are collective.
#pragma once

#include <nabe/nabe.hpp>

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

class HashTable {
 public:
  using Key = uint64_t;

  // These return at once, and have taken effect by the end of the next nabe::quiesce().
  void insert(Key key, std::string_view value) { insert_.send(owner(key), key, value); }
  void erase(Key key) { erase_.send(owner(key), key); }

  // Any number of threads may ask at once.
  std::optional<std::string> find(Key key) {
    Lookup lookup;
    find_.send(owner(key), key, {&lookup});
    nabe::wait_until([&] { return lookup.done.load(); });
    return std::move(lookup.value);
  }

  // Collective.
  size_t size() {
    nabe::quiesce();
    std::unique_lock lock(mutex_);
    const size_t mine = entries_.size();
    lock.unlock();  // handlers run during the collective
    return nabe::world().all_reduce(mine);
  }

  static nabe::Rank owner(Key key) { return (key * 0x9e3779b97f4a7c15 >> 32) % nabe::size(); }

 private:
  struct Lookup {
    std::optional<std::string> value;
    std::atomic<bool> done = false;
  };
  // Goes to the owner and back, and is only used on the rank that it came from.
  struct Ticket {
    Lookup* lookup;
  };

  std::mutex mutex_;
  std::unordered_map<Key, std::string> entries_;

  nabe::Handler<void(Key, std::string_view)> insert_ = [this](Key key, std::string_view value) {
    const std::lock_guard lock(mutex_);
    entries_[key] = value;
  };
  nabe::Handler<void(Key)> erase_ = [this](Key key) {
    const std::lock_guard lock(mutex_);
    entries_.erase(key);
  };
  nabe::Handler<void(Ticket, bool, std::string_view)> answer_ = [](Ticket ticket, bool found,
                                                                   std::string_view value) {
    if (found) ticket.lookup->value = value;
    ticket.lookup->done = true;
  };
  nabe::Handler<void(Key, Ticket)> find_ = [this](nabe::Token token, Key key, Ticket ticket) {
    const std::lock_guard lock(mutex_);
    const auto entry = entries_.find(key);
    const bool found = entry != entries_.end();
    answer_.reply(token, ticket, found, found ? entry->second : std::string_view());
  };
};
