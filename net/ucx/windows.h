// The ranges that peers may read and write, each under a random key that is never used again.
// On a card a window is registered, unless it is read-only and UCX cannot register it.
// A window on a device is always registered, and no message reaches it.
#pragma once

#include <unordered_map>

#include "net/cards/device_ranges.h"
#include "net/ucx/messages.h"
#include "net/ucx/worker.h"

namespace nabe::net::ucx {

struct Window {
  std::byte* at(uint64_t offset) const { return reinterpret_cast<std::byte*>(facts.base + offset); }

  uint64_t key;
  WindowFacts facts;
  bool on_device = false;
  ucp_mem_h registration = nullptr;
  std::vector<std::byte> remote_key = {};  // the body of a kKey message
};

class Windows {
 public:
  explicit Windows(Worker& worker) : worker_(worker) {}

  Window& expose(void* base, size_t size, bool writable);
  // On the thread's current CUDA device.
  Window& expose_device(void* base, size_t size);
  void withdraw(Window& window);
  void withdraw_all();
  // Null unless the window exists, is in host memory, and allows the whole of the request.
  const Window* find(const Header& request, bool writing) const;
  // The body of a kKey message.
  Bytes remote_key(uint64_t key) const;
  const DeviceRanges<Window>& on_devices() const { return on_devices_; }
  // That of a writable window which holds the range, or null.
  ucp_mem_h registration_of(const void* start, size_t size) const;

 private:
  Window& add(void* base, size_t size, bool writable);
  void register_with_card(Window& window);
  bool card_reaches(const Window& on_device);

  Worker& worker_;
  std::unordered_map<uint64_t, Window> windows_;
  DeviceRanges<Window> on_devices_;
};

}  // namespace nabe::net::ucx
