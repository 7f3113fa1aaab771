// Carries remote operations between neighbours, for segments in a program's own memory. The
// target's polls serve them; while it makes none, a thread of the library's does, which runs no
// handlers.
#pragma once

#include <mutex>

#include "core/link/link.h"
#include "core/segment/directory.h"
#include "pshm/service_queue.h"

namespace nabe::rma {

class NeighbourServices {
 public:
  // Throws.
  explicit NeighbourServices(const link::Receiver& receiver);

  // Starts the thread, unless it runs already. The rank then stays until the job has finished.
  void start_serving();

  bool try_ask(const Peer& peer, uint64_t tag, link::Body request, size_t answer_size) {
    return queue_.try_ask(peer._neighbour, tag, request, answer_size);
  }
  // Serves requests and takes answers. Returns whether there were any.
  bool poll();
  // For a thread that has waited a while: an answer may be late because its server naps.
  void hurry() const { queue_.hurry_servers(); }

 private:
  bool serve(const std::unique_lock<std::mutex>& serving);
  void serve_until_stopped(const std::stop_token& stop);

  link::Receiver receiver_;
  std::span<const Rank> neighbours_;
  pshm::Mapping memory_;
  pshm::ServiceQueue queue_;
  std::atomic<bool> program_served_ = false;  // since the thread last looked

  std::mutex serving_;  // keeps each neighbour's remote operations in order
  std::vector<std::byte> answer_;
  std::jthread thread_;  // last, so that it ends first
};

}  // namespace nabe::rma
