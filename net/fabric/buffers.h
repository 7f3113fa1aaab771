// Equal buffers in one mapping, registered if the provider demands it.
// A page is backed only once it is used.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "net/fabric/endpoint.h"

namespace nabe::net::fabric {

class Buffers {
 public:
  Buffers(Endpoint& endpoint, size_t count, size_t size, uint64_t access);

  size_t capacity() const { return count_; }
  size_t available() const { return free_.size(); }
  size_t size() const { return size_; }
  void* descriptor() const { return descriptor_; }

  std::byte* take() {
    std::byte* buffer = free_.back();
    free_.pop_back();
    return buffer;
  }
  void give(std::byte* buffer) { free_.push_back(buffer); }

 private:
  struct Unmap {
    size_t size;
    void operator()(std::byte* base) const;
  };

  size_t count_;
  size_t size_;
  std::unique_ptr<std::byte, Unmap> memory_;
  Handle<fid_mr> region_;
  void* descriptor_ = nullptr;
  std::vector<std::byte*> free_;
};

}  // namespace nabe::net::fabric
