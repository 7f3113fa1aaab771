#include "net/ucx/windows.h"

#include <algorithm>

#include "net/ucx/device_access.h"
#include "net/ucx/errors.h"
#include "net/ucx/pinning.h"

namespace nabe::net::ucx {

void Windows::withdraw_all() {
  while (!windows_.empty()) withdraw(windows_.begin()->second);
}

Window& Windows::add(void* base, size_t size, bool writable) {
  const uint64_t key = random_id();
  const WindowFacts facts{reinterpret_cast<uintptr_t>(base), size, writable};
  return windows_.emplace(key, Window{key, facts}).first->second;
}

Window& Windows::expose(void* base, size_t size, bool writable) {
  Window& window = add(base, size, writable);
  try {
    if (worker_.has_rma() && size != 0) register_with_card(window);
  } catch (const std::runtime_error&) {
    // Older versions of UCX ask to write even to what is only to be read.
    if (!writable && !window.registration) return window;
    withdraw(window);
    throw;
  }
  return window;
}

Window& Windows::expose_device(void* base, size_t size) {
  if (!worker_.no_devices().empty()) throw std::runtime_error(worker_.no_devices());
  Window& window = add(base, size, true);
  window.on_device = true;
  if (size == 0) return window;
  try {
    register_with_card(window);
    if (!card_reaches(window)) {
      throw std::runtime_error("UCX cannot register device memory with " + worker_.device().name +
                               "; that needs dma-buf or the nvidia-peermem module");
    }
    on_devices_.add(base, size, &window);
  } catch (...) {
    withdraw(window);
    throw;
  }
  return window;
}

bool Windows::card_reaches(const Window& on_device) {
  // A page of its own, since CUDA pins by the page and refuses one that is pinned already.
  struct alignas(4096) Page {
    std::byte bytes[4096];
  };
  const auto page = std::make_unique<Page>();
  Window& sample = expose(page.get(), sizeof *page, true);
  const auto packed = [](const Window& window) {
    return Bytes(window.remote_key).subspan(sizeof window.facts);
  };
  const bool reaches = same_domains_reach(packed(sample), packed(on_device));
  withdraw(sample);
  return reaches;
}

void Windows::register_with_card(Window& window) {
  if (worker_.on_card() && !window.on_device)
    require_lockable(window.facts.size, kKeptForUcx, "the range");
  ucp_mem_map_params_t range{};
  range.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                     UCP_MEM_MAP_PARAM_FIELD_PROT | UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE;
  range.address = window.at(0);
  range.length = window.facts.size;
  range.prot = UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_REMOTE_READ;
  if (window.facts.writable) {
    range.prot |= UCP_MEM_MAP_PROT_LOCAL_WRITE | UCP_MEM_MAP_PROT_REMOTE_WRITE;
  }
  range.memory_type = window.on_device ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_HOST;
  ucp_mem_h registration = nullptr;
  check(ucp_mem_map(worker_.context(), &range, &registration), "ucp_mem_map");
  window.registration = registration;

  void* packed = nullptr;
  size_t size = 0;
  check(ucp_rkey_pack(worker_.context(), registration, &packed, &size), "ucp_rkey_pack");
  const Owned<void, ucp_rkey_buffer_release> releaser(packed);
  const auto out = std::back_inserter(window.remote_key);
  std::ranges::copy(std::as_bytes(std::span(&window.facts, 1)), out);
  std::copy_n(static_cast<const std::byte*>(packed), size, out);
}

void Windows::withdraw(Window& window) {
  on_devices_.remove(&window);
  if (window.registration) ucp_mem_unmap(worker_.context(), window.registration);
  windows_.erase(uint64_t{window.key});
}

const Window* Windows::find(const Header& request, bool writing) const {
  const auto found = windows_.find(request.window);
  if (found == windows_.end() || found->second.on_device) return nullptr;
  const Window& window = found->second;
  return window.facts.allows(request.offset, request.size, writing) ? &window : nullptr;
}

Bytes Windows::remote_key(uint64_t key) const {
  const auto found = windows_.find(key);
  return found == windows_.end() ? Bytes() : Bytes(found->second.remote_key);
}

ucp_mem_h Windows::registration_of(const void* start, size_t size) const {
  for (const auto& [key, window] : windows_) {
    const uint64_t offset = reinterpret_cast<uintptr_t>(start) - window.facts.base;
    if (window.facts.allows(offset, size, true)) return window.registration;
  }
  return nullptr;
}

}  // namespace nabe::net::ucx
