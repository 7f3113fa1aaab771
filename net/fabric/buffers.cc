#include "net/fabric/buffers.h"

#include <sys/mman.h>

#include <cerrno>

namespace nabe::net::fabric {

Buffers::Buffers(Endpoint& endpoint, size_t count, size_t size, uint64_t access)
    : count_(count), size_(size), memory_(nullptr, Unmap{0}) {
  // An odd number of cache lines, so that the buffers' first lines fall in different cache sets.
  const size_t stride = ((size + 63) / 64 | 1) * 64;
  const size_t total = count * stride;
  void* base = mmap(nullptr, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) check(-errno, "mmap of packet buffers");
  memory_ = {static_cast<std::byte*>(base), Unmap{total}};
  if (endpoint.needs_descriptors()) {
    region_ = endpoint.register_memory(base, total, access);
    descriptor_ = fi_mr_desc(region_.get());
  }
  free_.reserve(count);
  for (size_t index = count; index-- > 0;) give(memory_.get() + index * stride);
}

void Buffers::Unmap::operator()(std::byte* base) const { munmap(base, size); }

}  // namespace nabe::net::fabric
