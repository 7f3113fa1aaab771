// Carries remote operations between neighbours, for segments in a program's own memory. The
// target's polls serve them; while it makes none, a thread of the library's does, which runs no
// handlers.
#pragma once

#include <mutex>

#include "core/base/threads.h"
#include "core/directory/extents.h"
#include "core/transport/transport.h"
#include "pshm/service_queue.h"

namespace nabe {

class NeighbourServices {
 public:
  // The tag of a collective's message, which no remote operation has.
  static constexpr uint64_t kPost = UINT64_MAX;

  // Throws.
  NeighbourServices(Job& job, const Engine& engine, Receiver& receiver)
      : engine_(engine),
        receiver_(receiver),
        neighbours_(job.layout().neighborhoods.mates()),
        memory_(
            job.region().map_named(kServiceExtent, pshm::ServiceQueue::bytes(neighbours_.size()))),
        queue_(memory_.data(), engine.inbox().mailboxes()) {}

  pshm::ServiceQueue& queue() { return queue_; }
  // Starts the thread, unless it runs already.
  void start_serving() {
    if (thread_.joinable()) return;
    thread_ = start_stoppable_thread(
        "services", std::bind_front(&NeighbourServices::serve_until_stopped, this));
  }

  // Serves requests and takes answers. Returns whether there were any.
  bool poll() {
    const bool served = queue_.has_requests() && serve({serving_, std::try_to_lock});
    if (served) program_served_.store(true, std::memory_order_relaxed);
    const auto take = [this](uint32_t server, uint64_t tag, Bytes answer) {
      if (tag != kPost) receiver_.take_answer(neighbours_[server], tag, answer);
    };
    return (queue_.has_answers() && queue_.collect(take)) || served;
  }

 private:
  // The longest that a remote operation can be late, if its target stops polling and nobody waits
  // for it.
  static constexpr auto kNap = std::chrono::milliseconds(1);

  bool serve(const std::unique_lock<std::mutex>& serving) {
    return serving && queue_.serve([this](uint32_t asker, uint64_t tag, Bytes request) {
      answer_.clear();
      tag == kPost ? receiver_.take_post(request)
                   : void(receiver_.serve(neighbours_[asker], tag, request, answer_));
      return Bytes(answer_);
    });
  }
  void serve_until_stopped(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { queue_.close(); });
    while (!stop.stop_requested()) {
      if (serve(std::unique_lock(serving_))) engine_.ring();  // the program may wait for a put
      program_served_.exchange(false) ? queue_.nap(kNap) : queue_.sleep_until_asked();
    }
  }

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
