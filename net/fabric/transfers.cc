#include "net/fabric/transfers.h"

#include <rdma/fi_rma.h>

#include <cstring>

namespace nabe::net::fabric {
namespace {

// Below this, copying is cheaper than pinning pages.
constexpr size_t kWorthRegistering = size_t{256} << 10;

}  // namespace

Transfers::Transfers(Endpoint& endpoint, TransmitQueue& queue, const Windows& windows,
                     const nabe_net_events& events)
    : endpoint_(endpoint),
      queue_(queue),
      windows_(windows),
      events_(events),
      pool_(queue.capacity()) {
  backlog_.reserve(pool_.capacity());
}

bool Transfers::start(const Request& request) {
  if (request.size == 0) throw std::invalid_argument("a write or read needs at least one byte");
  if (pool_.available() == 0) return false;
  Transfer& transfer = *pool_.take();
  transfer = {request};
  try {
    if (const auto* window = windows_.on_devices().holding(request.local, request.size)) {
      // Only its descriptor tells a provider that an address is not the host's.
      transfer.descriptor = fi_mr_desc(window->region.get());
      transfer.on_device = true;
    } else if (endpoint_.needs_descriptors()) {
      find_descriptor(transfer);
    }
    if (!post_chunk(transfer)) {
      release(transfer);
      return false;
    }
  } catch (...) {
    release(transfer);
    throw;
  }
  // Later chunks may fail, and only poll() can report that.
  if (transfer.rest.size > 0) {
    transfer.waiting = true;
    backlog_.push_back(&transfer);
  }
  return true;
}

void Transfers::find_descriptor(Transfer& transfer) {
  const Request& request = transfer.rest;
  const bool reading = request.direction == Direction::kRead;
  fid_mr* region = windows_.covering(request.local, request.size, reading);
  if (!region && request.size >= kWorthRegistering) {
    try {
      transfer.region =
          endpoint_.register_memory(request.local, request.size, reading ? FI_READ : FI_WRITE);
      region = transfer.region.get();
    } catch (const std::runtime_error&) {
      region = nullptr;  // Memory that cannot be pinned can still be copied.
    }
  }
  transfer.staged = !region;
  transfer.descriptor = region ? fi_mr_desc(region) : queue_.buffers().descriptor();
}

size_t Transfers::next_chunk_size(const Transfer& transfer) const {
  const size_t rest = transfer.rest.size;
  if (transfer.on_device) return device_piece(rest, endpoint_.max_message());
  return std::min(rest, transfer.staged ? queue_.buffers().size() : endpoint_.max_message());
}

bool Transfers::post_chunk(Transfer& transfer) {
  Request& rest = transfer.rest;
  const size_t size = next_chunk_size(transfer);
  const auto post = [&](Operation& chunk, fi_addr_t address) {
    chunk.transfer = &transfer;
    chunk.local = rest.local;
    chunk.data = {chunk.buffer ? chunk.buffer : rest.local, size};
    chunk.descriptor = transfer.descriptor;
    chunk.remote = {rest.remote, size, rest.key};
    const fi_msg_rma message{
        &chunk.data, &chunk.descriptor, 1, address, &chunk.remote, 1, &chunk, 0};
    if (rest.direction == Direction::kRead) {
      return fi_readmsg(endpoint_.get(), &message, FI_COMPLETION);
    }
    if (chunk.buffer) std::memcpy(chunk.buffer, rest.local, size);
    return fi_writemsg(endpoint_.get(), &message, FI_COMPLETION | FI_DELIVERY_COMPLETE);
  };
  if (!queue_.submit(Operation::Kind::kChunk, rest.peer, transfer.staged, post)) return false;
  ++transfer.chunks;
  rest.local += size;
  rest.remote += size;
  rest.size -= size;
  return true;
}

unsigned Transfers::resume() {
  unsigned reported = 0;
  std::erase_if(backlog_, [&](Transfer* transfer) {
    try {
      while (transfer->rest.size > 0) {
        if (!post_chunk(*transfer)) return false;
      }
    } catch (const std::exception& failure) {
      reported += fail(*transfer, failure.what());
    }
    transfer->waiting = false;
    reported += settle(*transfer);
    return true;
  });
  return reported;
}

unsigned Transfers::chunk_done(Operation* chunk) {
  if (chunk->buffer && chunk->transfer->rest.direction == Direction::kRead) {
    std::memcpy(chunk->local, chunk->buffer, chunk->data.iov_len);
  }
  return retire(chunk);
}

unsigned Transfers::chunk_failed(Operation* chunk, const std::string& why) {
  const unsigned reported = fail(*chunk->transfer, why.c_str());
  return reported + retire(chunk);
}

unsigned Transfers::fail(Transfer& transfer, const char* why) {
  if (transfer.failed) return 0;
  transfer.failed = true;
  transfer.rest.size = 0;
  events_.failed(events_.owner, transfer.rest.peer, why);
  return 1;
}

unsigned Transfers::retire(Operation* chunk) {
  Transfer& transfer = *chunk->transfer;
  queue_.retire(chunk);
  --transfer.chunks;
  return settle(transfer);
}

unsigned Transfers::settle(Transfer& transfer) {
  if (transfer.chunks > 0 || transfer.waiting) return 0;
  // The registration goes first: the owner may free the memory as soon as it hears.
  release(transfer);
  if (transfer.failed) return 0;
  events_.completed(events_.owner, transfer.rest.cookie);
  return 1;
}

void Transfers::release(Transfer& transfer) {
  transfer.region.reset();
  pool_.give(&transfer);
}

}  // namespace nabe::net::fabric
