// Carries remote operations between neighbours, for segments in a program's own memory. The
// target's polls serve them; while it makes none, a thread of the library's does, which runs no
// handlers.
#pragma once

#include <mutex>

#include "core/transport/transport.h"
#include "pshm/service_queue.h"

namespace nabe {

class NeighbourServices {
 public:
  // The tag of a collective's message, which no remote operation has.
  static constexpr uint64_t kPost = UINT64_MAX;

  // Throws.
  NeighbourServices(Job& job, const Engine& engine, Receiver& receiver);

  pshm::ServiceQueue& queue() { return queue_; }
  // Starts the thread, unless it runs already.
  void start_serving();

  // Serves requests and takes answers. Returns whether there were any.
  bool poll();

 private:
  bool serve(const std::unique_lock<std::mutex>& serving);
  void serve_until_stopped(const std::stop_token& stop);

  const Engine& engine_;
  Receiver& receiver_;
  std::span<const Rank> neighbours_;
  pshm::Mapping memory_;
  pshm::ServiceQueue queue_;
  std::atomic<bool> program_served_ = false;  // since the thread last looked

  std::mutex serving_;  // keeps each neighbour's remote operations in order
  std::vector<std::byte> answer_;
  std::jthread thread_;  // last, so that it ends first
};

}  // namespace nabe
