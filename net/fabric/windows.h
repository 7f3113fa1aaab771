// The memory that peers may read or write. A window's registration also serves local operations,
// so a transfer to or from a window needs neither a copy nor a registration of its own.
#pragma once

#include <nabe/plugin.h>

#include <list>

#include "net/cards/device_ranges.h"
#include "net/fabric/endpoint.h"

struct nabe_net_window {
  nabe::net::fabric::Handle<fid_mr> region;  // null if the window is empty
  uintptr_t base;
  size_t size;
  bool writable;
};

namespace nabe::net::fabric {

class Windows {
 public:
  explicit Windows(Endpoint& endpoint) : endpoint_(endpoint) {}

  nabe_net_window* expose(void* base, size_t size, bool writable, nabe_net_key& key) {
    const uint64_t access = writable ? kWritable : kReadable;
    return add(size ? endpoint_.register_memory(base, size, access) : nullptr, base, size, writable,
               key);
  }

  // On the CUDA device that has this number. Its key is like any other, so a peer needs nothing.
  nabe_net_window* expose_device(int number, void* base, size_t size, nabe_net_key& key) {
    endpoint_.require_devices();
    nabe_net_window* window =
        add(size ? endpoint_.register_device_memory(number, base, size, kWritable) : nullptr, base,
            size, true, key);
    on_devices_.add(base, size, window);
    return window;
  }

  void withdraw(const nabe_net_window* window) {
    on_devices_.remove(window);
    windows_.remove_if([&](const nabe_net_window& each) { return &each == window; });
  }

  const DeviceRanges<nabe_net_window>& on_devices() const { return on_devices_; }

  // The registration of a window that holds the whole range, or null.
  fid_mr* covering(const void* start, size_t size, bool to_store) const {
    for (const nabe_net_window& window : windows_) {
      const uintptr_t offset = reinterpret_cast<uintptr_t>(start) - window.base;
      if (offset < window.size && size <= window.size - offset && (window.writable || !to_store)) {
        return window.region.get();
      }
    }
    return nullptr;
  }

 private:
  static constexpr uint64_t kReadable = FI_REMOTE_READ | FI_WRITE;
  static constexpr uint64_t kWritable = kReadable | FI_REMOTE_WRITE | FI_READ;

  nabe_net_window* add(Handle<fid_mr> region, void* base, size_t size, bool writable,
                       nabe_net_key& key) {
    const auto address = reinterpret_cast<uintptr_t>(base);
    key.key = region ? fi_mr_key(region.get()) : FI_KEY_NOTAVAIL;
    key.origin = endpoint_.uses_virtual_addresses() ? address : 0;
    return &windows_.emplace_back(nabe_net_window{std::move(region), address, size, writable});
  }

  Endpoint& endpoint_;
  std::list<nabe_net_window> windows_;
  DeviceRanges<nabe_net_window> on_devices_;
};

}  // namespace nabe::net::fabric
