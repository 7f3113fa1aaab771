// The ranges that peers may read and write, each under a random key that is never used again.
// On a card a window is registered, unless it is read-only and UCX cannot register it.
#pragma once

#include <unordered_map>

#include "net/ucx/messages.h"
#include "net/ucx/worker.h"

namespace nabe::net::ucx {

struct Window {
  std::byte* at(uint64_t offset) const { return reinterpret_cast<std::byte*>(facts.base + offset); }

  uint64_t key;
  WindowFacts facts;
  ucp_mem_h registration = nullptr;
  std::vector<std::byte> remote_key = {};  // the body of a kKey message
};

class Windows {
 public:
  explicit Windows(Worker& worker) : worker_(worker) {}

  Window& expose(void* base, size_t size, bool writable);
  void withdraw(Window& window);
  void withdraw_all();
  // Null unless the window exists and allows the whole of the request.
  const Window* find(const Header& request, bool writing) const;
  // That of a writable window which holds the range, or null.
  ucp_mem_h registration_of(const void* start, size_t size) const;

 private:
  void register_with_card(Window& window);

  Worker& worker_;
  std::unordered_map<uint64_t, Window> windows_;
};

}  // namespace nabe::net::ucx
