// Writes and reads, cut into chunks that the provider takes. A transfer is accepted with its first
// chunk, and is reported once: failed at its first error, or completed after its last chunk.
#pragma once

#include <nabe/plugin.h>

#include <vector>

#include "net/fabric/transmit_queue.h"
#include "net/fabric/windows.h"

namespace nabe::net::fabric {

enum class Direction : uint8_t { kWrite, kRead };

// The position and size are those of the part that is not posted yet.
struct Request {
  Direction direction;
  uint32_t peer;
  uint64_t key;
  uint64_t remote;
  std::byte* local;
  size_t size;
  void* cookie;
};

struct Transfer {
  Request rest;
  uint32_t chunks = 0;     // outstanding
  bool staged = false;     // goes through the plugin's buffers
  bool on_device = false;  // its local side
  bool waiting = false;
  bool failed = false;
  void* descriptor = nullptr;
  Handle<fid_mr> region = nullptr;
};

class Transfers {
 public:
  Transfers(Endpoint& endpoint, TransmitQueue& queue, const Windows& windows,
            const nabe_net_events& events);

  // False means "try again"; a failure throws.
  bool start(const Request& request);

  // Whether some chunks are still to be posted.
  bool backlogged() const { return !backlog_.empty(); }

  // These three return how many events they reported.
  unsigned resume();
  unsigned chunk_done(Operation* chunk);
  unsigned chunk_failed(Operation* chunk, const std::string& why);

 private:
  void find_descriptor(Transfer& transfer);
  size_t next_chunk_size(const Transfer& transfer) const;
  bool post_chunk(Transfer& transfer);
  unsigned fail(Transfer& transfer, const char* why);
  unsigned retire(Operation* chunk);
  unsigned settle(Transfer& transfer);
  void release(Transfer& transfer);

  Endpoint& endpoint_;
  TransmitQueue& queue_;
  const Windows& windows_;
  nabe_net_events events_;
  Pool<Transfer> pool_;
  std::vector<Transfer*> backlog_;
};

}  // namespace nabe::net::fabric
