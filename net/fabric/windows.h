// The memory that peers may read or write. A window's registration also serves local operations,
// so a transfer to or from a window needs neither a copy nor a registration of its own.
#pragma once

#include <nabe/plugin.h>

#include <list>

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
    const auto address = reinterpret_cast<uintptr_t>(base);
    const uint64_t access = FI_REMOTE_READ | FI_WRITE | (writable ? FI_REMOTE_WRITE | FI_READ : 0);
    Handle<fid_mr> region = size ? endpoint_.register_memory(base, size, access) : nullptr;
    key.key = region ? fi_mr_key(region.get()) : FI_KEY_NOTAVAIL;
    key.origin = endpoint_.uses_virtual_addresses() ? address : 0;
    return &windows_.emplace_back(nabe_net_window{std::move(region), address, size, writable});
  }

  void withdraw(const nabe_net_window* window) {
    windows_.remove_if([&](const nabe_net_window& each) { return &each == window; });
  }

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
  Endpoint& endpoint_;
  std::list<nabe_net_window> windows_;
};

}  // namespace nabe::net::fabric
