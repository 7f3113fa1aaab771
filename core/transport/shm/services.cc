#include "core/transport/shm/services.h"

#include "core/base/threads.h"
#include "core/directory/extents.h"

namespace nabe {
namespace {

// The longest that a remote operation can be late, if its target stops polling and nobody waits for
// it.
constexpr auto kNap = std::chrono::milliseconds(1);

}  // namespace

NeighbourServices::NeighbourServices(Job& job, const Engine& engine, Receiver& receiver)
    : engine_(engine),
      receiver_(receiver),
      neighbours_(job.layout().neighborhoods.mates()),
      memory_(
          job.region().map_named(kServiceExtent, pshm::ServiceQueue::bytes(neighbours_.size()))),
      queue_(memory_.data(), engine.inbox().mailboxes()) {}

void NeighbourServices::start_serving() {
  if (thread_.joinable()) return;
  thread_ = start_stoppable_thread("services",
                                   std::bind_front(&NeighbourServices::serve_until_stopped, this));
}

bool NeighbourServices::serve(const std::unique_lock<std::mutex>& serving) {
  return serving && queue_.serve([this](uint32_t asker, uint64_t tag, Bytes request) {
    answer_.clear();
    tag == kPost ? receiver_.take_post(request)
                 : void(receiver_.serve(neighbours_[asker], tag, request, answer_));
    return Bytes(answer_);
  });
}

bool NeighbourServices::poll() {
  const bool served = queue_.has_requests() && serve({serving_, std::try_to_lock});
  if (served) program_served_.store(true, std::memory_order_relaxed);
  const auto take = [this](uint32_t server, uint64_t tag, Bytes answer) {
    if (tag != kPost) receiver_.take_answer(neighbours_[server], tag, answer);
  };
  return (queue_.has_answers() && queue_.collect(take)) || served;
}

void NeighbourServices::serve_until_stopped(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { queue_.close(); });
  while (!stop.stop_requested()) {
    if (serve(std::unique_lock(serving_))) engine_.ring();  // the program may wait for a put
    program_served_.exchange(false) ? queue_.nap(kNap) : queue_.sleep_until_asked();
  }
}

}  // namespace nabe
