#include "core/progress/pollers.h"

#include <pthread.h>

#include <thread>

#include "core/base/threads.h"

namespace nabe {

// The thread is counted already.
void Pollers::poll_until_stopped() {
  this_thread.belongs_to_library = true;
  if (!stopping_) {
    enter("a polling thread");
    engine_.wait_until({"a polling thread"}, [this] { return stopping_.load(); });
  }
  --running_;
}

void* Pollers::join(void* pollers) {
  auto& self = *static_cast<Pollers*>(pollers);
  pthread_detach(pthread_self());
  ++self.running_;
  self.poll_until_stopped();
  pthread_exit(nullptr);
}

void Pollers::start(unsigned count) {
  running_ += count;
  while (count-- != 0) start_thread("poller", [this] { poll_until_stopped(); });
}

void Pollers::stop(Clock::duration patience) {
  stopping_ = true;
  const unsigned self = this_thread.belongs_to_library ? 1 : 0;
  for (Stopwatch waited; running_ > self && waited.elapsed() < patience;) {
    engine_.ring();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

}  // namespace nabe
