// Polling threads: they lend themselves to the engine as any waiting thread does, so they serve
// shared memory and the network, and sleep when idle. Only PAR programs have them.
#pragma once

#include <pthread.h>

#include <thread>

#include "core/base/stopwatch.h"
#include "core/base/threads.h"
#include "core/progress/engine.h"

namespace nabe {

class Pollers {
 public:
  explicit Pollers(Engine& engine) : engine_(engine) {}

  void start(unsigned count) {
    running_ += count;
    while (count-- != 0) start_thread("poller", [this] { poll_until_stopped(); });
  }
  // Makes the calling thread one of `pollers` until the program begins to exit, then ends it.
  [[noreturn]] static void* join(void* pollers) {
    auto& self = *static_cast<Pollers*>(pollers);
    pthread_detach(pthread_self());
    ++self.running_;
    self.poll_until_stopped();
    pthread_exit(nullptr);
  }
  // Returns once no other polling thread is in a handler, or `patience` has run out.
  void stop(Clock::duration patience) {
    stopping_ = true;
    const unsigned self = this_thread.belongs_to_library ? 1 : 0;
    for (Stopwatch waited; running_ > self && waited.elapsed() < patience;) {
      engine_.ring();
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

 private:
  // The thread is counted already.
  void poll_until_stopped() {
    this_thread.belongs_to_library = true;
    if (!stopping_) {
      enter("a polling thread");
      engine_.wait_until({"a polling thread"}, [this] { return stopping_.load(); });
    }
    --running_;
  }

  Engine& engine_;
  std::atomic<bool> stopping_ = false;
  std::atomic<unsigned> running_ = 0;
};

}  // namespace nabe
