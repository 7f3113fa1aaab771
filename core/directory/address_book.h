// The ranks' network addresses, held once in each neighborhood. At first it has only those of the
// host state's members. Another neighborhood's are fetched from its leader on first use.
#pragma once

#include <nabe/plugin.h>

#include <array>
#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

#include "core/launch/job.h"

namespace nabe {

class AddressBook {
 public:
  // Collective. `arrived` is called, on another thread, after each fetch. Throws.
  AddressBook(Job& job, const nabe_net_info& own, std::function<void()> arrived);

  // Null until the address is here; it is then on its way. Never waits for the network.
  const void* find(Rank rank);
  // As people read it; empty until it is here.
  std::string text_of(Rank rank) const;
  uint64_t fetches() const { return fetches_; }

 private:
  // A row's sizes, which are the largest of any rank's.
  struct Widths {
    uint32_t address = 0;
    uint32_t text = 0;
  };
  struct Fetcher {
    uint32_t neighborhood = 0;
    std::atomic<bool> busy = false;
    std::jthread thread;
  };

  size_t entry_size() const { return size_t{widths_.address} + widths_.text; }
  // Set, with release, once the entry that follows it is written.
  std::atomic<uint64_t>& known(Rank rank) const;
  char* entry(Rank rank) const { return reinterpret_cast<char*>(&known(rank) + 1); }
  void enter(Rank rank, std::string_view bytes) const;
  void fetch(uint32_t neighborhood) const;

  const Job& job_;
  std::function<void()> arrived_;
  Widths widths_;
  size_t row_size_;
  pshm::Mapping rows_;
  std::atomic<uint64_t> fetches_ = 0;
  std::mutex fetching_;
  std::array<Fetcher, 8> fetchers_;
};

}  // namespace nabe
